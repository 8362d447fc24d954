# What `cmake --install` gives. No component refers to the build environment, so each can be moved.
#   command      the three programs, the shared libraries that they load, and the licences
#   development  the CMake package; it needs `command`, for the libraries
#   python       the native modules, for the wheel; it needs `command` too
include(CMakePackageConfigHelpers)
find_program(BUNDLE_PYTHON python REQUIRED)
get_filename_component(environment ${ZYDIS_INCLUDE_DIR} DIRECTORY)
set(bundle "\"${BUNDLE_PYTHON}\" \"${PROJECT_SOURCE_DIR}/scripts/bundle.py\"")

# CMake's way to change a search path on installing leaves empty entries in the built files, which
# would then load libraries from the current folder: one full of samples, perhaps. So the final
# path is there from the start, and bundle.py cuts off the rest.
function(search_libraries_in folder)
  set_target_properties(${ARGN} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH $ORIGIN/${folder} INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# Installing will set `libraries` to all that the programs load, but for the C library.
function(find_libraries_of component)
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE files)
  install(CODE "
    cmake_policy(VERSION 3.28...4.4)
    set(programs \"${files}\")
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES \${programs} RESOLVED_DEPENDENCIES_VAR libraries
         PRE_EXCLUDE_REGEXES ^ld-linux [[^lib(c|dl|m|mvec|pthread|resolv|rt|util)\\.so]])"
    COMPONENT ${component})
endfunction()

set(prefix "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}")

set(programs malrefine malrefine-features malrefine-learn)
search_libraries_in(../lib/malrefine ${programs})
install(TARGETS ${programs} DESTINATION bin COMPONENT command)
install(FILES LICENSE NOTICE DESTINATION share/malrefine COMPONENT command)
install(FILES src/report/page/licences.txt DESTINATION share/malrefine/licences/vega
        COMPONENT command)
install(DIRECTORY integrations DESTINATION share/malrefine COMPONENT command
        PATTERN __pycache__ EXCLUDE)
find_libraries_of(command ${programs})
install(CODE "
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${bundle} gather \"${prefix}\"
                  --environment \"${environment}\" --programs ${programs}
                  --libraries \${libraries})"
  COMPONENT command)

# The layers of `malrefine` itself, each before those that it uses.
set(layers report refiner model stream patch prove x86 binary base)
add_library(malrefine_package INTERFACE)
set_property(TARGET malrefine_package PROPERTY EXPORT_NAME malrefine)
target_compile_features(malrefine_package INTERFACE cxx_std_23)
target_include_directories(malrefine_package INTERFACE $<INSTALL_INTERFACE:include/malrefine>)
foreach(layer ${layers})
  install(DIRECTORY src/${layer} DESTINATION include/malrefine COMPONENT development
          FILES_MATCHING PATTERN *.h PATTERN page EXCLUDE)
  install(FILES $<TARGET_FILE:malrefine_${layer}> DESTINATION lib/malrefine COMPONENT development)
endforeach()
foreach(name hwy nlohmann oneapi tbb Zycore Zydis)  # what those layers' headers include
  install(DIRECTORY ${environment}/include/${name} DESTINATION include/malrefine
          COMPONENT development)
endforeach()
install(FILES ${environment}/include/simdjson.h DESTINATION include/malrefine COMPONENT development)
install(FILES ${libarchive.a_LIBRARY} DESTINATION lib/malrefine COMPONENT development)
install(TARGETS malrefine_package EXPORT malrefine-targets)
install(EXPORT malrefine-targets NAMESPACE malrefine:: DESTINATION lib/cmake/malrefine
        COMPONENT development)
write_basic_package_version_file(malrefine-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/malrefine-config-version.cmake DESTINATION lib/cmake/malrefine
        COMPONENT development)
list(TRANSFORM layers REPLACE "(.+)" "libmalrefine_\\1.a" OUTPUT_VARIABLE archives)
find_libraries_of(development malrefine)
install(CODE "
  list(TRANSFORM libraries REPLACE .*/ \"\")
  list(PREPEND libraries ${archives} libarchive.a)
  configure_file(\"${PROJECT_SOURCE_DIR}/cmake/malrefine-config.cmake.in\"
                 \"${prefix}/lib/cmake/malrefine/malrefine-config.cmake\" @ONLY)"
  COMPONENT development)

if(MALREFINE_PYTHON)
  search_libraries_in(lib/malrefine _core _learning)
  install(TARGETS _core _learning DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
  install(CODE "
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${bundle} isolate \"${prefix}\")"
    COMPONENT python EXCLUDE_FROM_ALL)
endif()
