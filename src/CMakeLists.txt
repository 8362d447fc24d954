find_package(CLI11 REQUIRED)
find_package(LibArchive REQUIRED)
find_package(LIEF REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
# Not find_package: Debian's CMake files for Zydis add a bare -lZycore that fails to link.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(ZYCORE_LIBRARY Zycore REQUIRED)
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)

# One library for each folder. A layer may use only the layers above it.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(malrefine_${name} STATIC ${sources})
  target_include_directories(malrefine_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(malrefine_${name} PUBLIC ${ARGN})
endfunction()

add_layer(base LibArchive::LibArchive OpenSSL::Crypto TBB::tbb)
add_layer(binary malrefine_base LIEF::LIEF)
add_layer(x86 malrefine_binary ${ZYDIS_LIBRARY} ${ZYCORE_LIBRARY})
target_include_directories(malrefine_x86 SYSTEM PUBLIC ${ZYDIS_INCLUDE_DIR})
add_layer(prove malrefine_x86)
