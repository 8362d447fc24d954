# Without libFuzzer the targets are not built. They only give their commands to clang-tidy, which
# also checks that they compile.
add_library(fuzz_exercise OBJECT exercise.cpp)
target_link_libraries(fuzz_exercise PUBLIC malrefine_patch malrefine_report malrefine_stream)

# Tracing comparisons helps to guess the magic numbers of headers. Past them it only takes time.
if(MALREFINE_FUZZ)
  foreach(layer x86 prove report stream)
    target_compile_options(malrefine_${layer} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()

add_custom_target(fuzzers)
foreach(name ember_json ember_pe executable forest model raw streams tables undo zip)
  if(MALREFINE_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_exercise)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
target_link_libraries(fuzz_streams PRIVATE malrefine_data)
target_link_libraries(fuzz_tables PRIVATE malrefine_table)
target_link_libraries(fuzz_model PRIVATE malrefine_model)
target_link_libraries(fuzz_ember_json PRIVATE malrefine_ember)
target_link_libraries(fuzz_ember_pe PRIVATE malrefine_ember)
target_link_libraries(fuzz_forest PRIVATE malrefine_detect)
