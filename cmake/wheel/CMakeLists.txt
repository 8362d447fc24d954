# The project that scikit-build-core builds. It compiles nothing itself: it brings the ordinary
# build up to date and installs from that, so a wheel holds the very files that were tested.
cmake_minimum_required(VERSION 3.28)
project(malrefine_wheel LANGUAGES NONE)
get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)

if(NOT EXISTS $ENV{CONDA_PREFIX}/include/Zydis/Zydis.h OR NOT EXISTS $ENV{CONDA_PREFIX}/bin/g++)
  message(FATAL_ERROR
    "malrefine is built with the compiler and libraries of its own environment, which is not "
    "active. In a clone of it, run `./dev run PYTHON -m pip install .`, where PYTHON is the full "
    "path of your interpreter; or install the wheel that `./dev package` makes.")
endif()

# The variables are those with which pip isolates its own Python. pip clones into a new folder
# every time, so ccache is told to disregard that.
set(cmake ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
    CCACHE_BASEDIR=${root} $ENV{CONDA_PREFIX}/bin/cmake)
if(NOT EXISTS ${root}/build/build.ninja)
  execute_process(COMMAND ${cmake} --preset release --log-level=ERROR
                  WORKING_DIRECTORY ${root} COMMAND_ERROR_IS_FATAL ANY)
endif()
add_custom_target(ordinary_build ALL USES_TERMINAL COMMAND ${cmake} --build ${root}/build
                  --target malrefine malrefine-features malrefine-learn _core _learning)

foreach(component command python)
  install(CODE "
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_COMMAND}\" --install
                    \"${root}/build\" --component ${component} --prefix \"\${CMAKE_INSTALL_PREFIX}\")")
endforeach()
install(PROGRAMS malrefine DESTINATION ${SKBUILD_SCRIPTS_DIR})
