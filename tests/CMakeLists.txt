find_package(GTest REQUIRED)
find_package(LibArchive REQUIRED)  # to write archives
find_library(UNICORN_LIBRARY unicorn REQUIRED)

add_compile_options(-O1)  # compiling them takes longer than running them

# add_unit_tests(NAME FOLDERS LIBRARY…) makes one test program of those folders under unit/.
function(add_unit_tests name folders)
  list(TRANSFORM folders PREPEND unit/)
  add_executable(test_${name})
  add_folders(test_${name} ${folders})
  target_link_libraries(test_${name} PRIVATE GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

add_unit_tests(base base LibArchive::LibArchive malrefine_base)
add_unit_tests(binary binary malrefine_binary)
add_unit_tests(ember ember malrefine_ember)
add_unit_tests(x86 x86 malrefine_x86 ${UNICORN_LIBRARY})
add_unit_tests(prove prove malrefine_prove ${UNICORN_LIBRARY})
# Together, as they need the same headers, which take long to compile.
add_unit_tests(learning "stream;refiner;data;table;detect;perturb;learn;metrics;audit"
               malrefine_audit)
target_sources(test_learning PRIVATE unit/prove/assembler.cpp)

add_subdirectory(fuzz EXCLUDE_FROM_ALL)
