find_package(Arrow REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED)
find_package(hwy REQUIRED)
find_package(indicators REQUIRED)
find_package(LIEF REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(onnxruntime REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Parquet REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(Torch REQUIRED)
find_library(LIGHTGBM_LIBRARY _lightgbm REQUIRED)
find_library(EDLIB_LIBRARY libedlib.a REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
# Not find_package: Debian's CMake files for Zydis add a bare -lZycore that fails to link.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(ZYCORE_LIBRARY Zycore REQUIRED)
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)

# The shared libarchive loads libxml2 and ICU for other formats, which doubles the start-up time.
add_library(zip_reader INTERFACE)
foreach(name libarchive.a libz.so.1 liblzma.so.5 bz2 lz4 zstd iconv crypto)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(zip_reader INTERFACE ${${name}_LIBRARY})
endforeach()

# One library for each folder. A layer may use only the layers above it.
function(add_layer name)
  add_library(malrefine_${name} STATIC)
  add_folders(malrefine_${name} ${name} ${name}/v[23])
  target_include_directories(malrefine_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(malrefine_${name} PUBLIC ${ARGN})
endfunction()

add_layer(base zip_reader indicators::indicators OpenSSL::Crypto simdjson::simdjson TBB::tbb)
add_layer(binary malrefine_base LIEF::LIEF)
add_layer(x86 malrefine_binary ${ZYDIS_LIBRARY} ${ZYCORE_LIBRARY})
target_include_directories(malrefine_x86 SYSTEM PUBLIC ${ZYDIS_INCLUDE_DIR})
add_layer(prove malrefine_x86)
# GCC's usual allowance for inlining runs out in these units, before the hottest calls.
foreach(layer x86 prove)
  target_compile_options(malrefine_${layer} PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=150>)
endforeach()
add_layer(patch malrefine_prove)
add_layer(stream malrefine_prove)
add_layer(model malrefine_stream)
add_layer(refiner malrefine_model hwy::hwy)
add_layer(ember malrefine_base hwy::hwy ${UTF8PROC_LIBRARY})
# The vectors must equal the reference's bit for bit.
target_compile_options(malrefine_ember PRIVATE -ffp-contract=off)
add_layer(report malrefine_prove nlohmann_json::nlohmann_json)
include(../cmake/charts.cmake)
set_property(SOURCE report/page.cpp PROPERTY COMPILE_OPTIONS
             --embed-dir=${MALREFINE_NPM_DIR}/node_modules)

# The layers below take long to load, so malrefine itself has none of them.
add_layer(data malrefine_stream Arrow::arrow_shared)
add_layer(table malrefine_data malrefine_ember Parquet::parquet_shared)
add_layer(detect malrefine_model malrefine_table Eigen3::Eigen onnxruntime::onnxruntime
          ${EDLIB_LIBRARY} ${LIGHTGBM_LIBRARY})
add_layer(perturb malrefine_detect)
add_layer(learn malrefine_data malrefine_perturb malrefine_refiner torch)
add_layer(metrics malrefine_base hwy::hwy_contrib nlohmann_json::nlohmann_json)
add_layer(evaluate malrefine_learn malrefine_metrics malrefine_report)
target_compile_options(malrefine_evaluate PRIVATE -O1)  # it only calls the layers that do the work
add_layer(audit malrefine_evaluate)

add_layer(cli malrefine_patch malrefine_refiner malrefine_report CLI11::CLI11)
target_compile_definitions(malrefine_cli PUBLIC CLI11_COMPILE)
target_compile_options(malrefine_cli PUBLIC -O1)  # no time is spent here, except in compiling
foreach(layer cli evaluate audit)
  target_compile_definitions(malrefine_${layer} PRIVATE MALREFINE_VERSION="${PROJECT_VERSION}")
endforeach()

add_library(malrefine_cli_tables STATIC cli/tables/options.cpp)
target_link_libraries(malrefine_cli_tables PUBLIC malrefine_cli malrefine_table)

add_library(malrefine_cli_learning STATIC)
add_folders(malrefine_cli_learning cli/learning)
target_link_libraries(malrefine_cli_learning PUBLIC malrefine_cli_tables malrefine_audit)

add_executable(malrefine-learn cli/learn/main.cpp)
target_link_libraries(malrefine-learn PRIVATE malrefine_cli_learning)

add_executable(malrefine-features cli/features/main.cpp)
target_link_libraries(malrefine-features PRIVATE malrefine_cli_tables)

add_executable(malrefine cli/main/main.cpp)
target_link_libraries(malrefine PRIVATE malrefine_cli)
