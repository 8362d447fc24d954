cmake_minimum_required(VERSION 3.28)
project(find_junk LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(malrefine 0.1 REQUIRED)
add_executable(find_junk find_junk.cpp)
target_link_libraries(find_junk PRIVATE malrefine::malrefine)
