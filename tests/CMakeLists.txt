find_package(GTest REQUIRED)
find_library(UNICORN_LIBRARY unicorn REQUIRED)

# One test program for each folder under unit/.
function(add_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS unit/${name}/*.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

add_unit_tests(base malrefine_base)
add_unit_tests(binary malrefine_binary)
