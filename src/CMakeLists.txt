find_package(CLI11 REQUIRED)

find_package(LIEF REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
# Not find_package: Debian's CMake files for Zydis add a bare -lZycore that fails to link.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(ZYCORE_LIBRARY Zycore REQUIRED)
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)

# The shared libarchive loads libxml2 and ICU for other formats, which doubles the start-up time.
add_library(zip_reader INTERFACE)
foreach(name libarchive.a libz.so.1 liblzma.so.5 bz2 zstd iconv crypto)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(zip_reader INTERFACE ${${name}_LIBRARY})
endforeach()

# One library for each folder. A layer may use only the layers above it.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(malrefine_${name} STATIC ${sources})
  target_include_directories(malrefine_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(malrefine_${name} PUBLIC ${ARGN})
endfunction()

add_layer(base zip_reader OpenSSL::Crypto simdjson::simdjson TBB::tbb)
add_layer(binary malrefine_base LIEF::LIEF)
add_layer(x86 malrefine_binary ${ZYDIS_LIBRARY} ${ZYCORE_LIBRARY})
target_include_directories(malrefine_x86 SYSTEM PUBLIC ${ZYDIS_INCLUDE_DIR})
add_layer(prove malrefine_x86)
add_layer(patch malrefine_prove)
add_layer(stream malrefine_prove)
add_layer(report malrefine_prove)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(malrefine ${commands})
target_compile_definitions(malrefine PRIVATE MALREFINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(malrefine PRIVATE malrefine_patch malrefine_report malrefine_stream CLI11::CLI11)
