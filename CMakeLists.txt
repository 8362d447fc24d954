cmake_minimum_required(VERSION 3.28)
project(malrefine VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O3 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)

# Nothing newer than this, so that one build runs on any x86-64 processor since 2010.
add_compile_options(-mpopcnt)
add_link_options(LINKER:--as-needed)

# So that the layers can also be linked into a shared module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/units.cmake)

option(MALREFINE_FUZZ "Link the fuzz targets with libFuzzer" OFF)
option(MALREFINE_PYTHON "Build the Python package" ON)
include(CTest)

add_subdirectory(src)
if(MALREFINE_PYTHON)
  add_subdirectory(python)
endif()
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

# Not built here: it only gives its command to clang-tidy.
add_library(example_consumer OBJECT EXCLUDE_FROM_ALL examples/consumer/find_junk.cpp)
target_link_libraries(example_consumer PRIVATE malrefine_report)

include(cmake/install.cmake)
