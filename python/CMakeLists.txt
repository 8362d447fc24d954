# Assembles the importable package in this folder's build folder.
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/malrefine)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/malrefine
     malrefine/*.py malrefine/*.pyi malrefine/py.typed)
foreach(file ${files})
  add_custom_command(OUTPUT ${package}/${file} DEPENDS malrefine/${file}
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/malrefine/${file}
                             ${package}/${file})
endforeach()
list(TRANSFORM files PREPEND ${package}/)
add_custom_target(python_package ALL DEPENDS ${files})

function(add_module name library)
  nanobind_add_module(_${name} STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
                      native/${name}.cpp)
  target_link_libraries(_${name} PRIVATE malrefine_python ${library})
  target_compile_definitions(_${name} PRIVATE MALREFINE_VERSION="${PROJECT_VERSION}")
  # A module shares its process with other copies of the libraries that are linked into it.
  target_link_options(_${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_property(TARGET _${name} PROPERTY LIBRARY_OUTPUT_DIRECTORY ${package})
  add_dependencies(python_package _${name})
endfunction()

set(CMAKE_UNITY_BUILD OFF)
add_library(malrefine_python OBJECT native/call.cpp)
add_module(core malrefine_cli_tables)
add_module(learning malrefine_cli_learning)
target_link_libraries(malrefine_python PRIVATE malrefine_cli nanobind-static-abi3)
target_compile_options(nanobind-static-abi3 PRIVATE -w)
