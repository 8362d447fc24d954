# Installs the npm packages that package-lock.json pins into the build folder, for the HTML reports
# to embed. That happens while configuring, as clang-tidy needs them too.
set(MALREFINE_NPM_DIR ${PROJECT_BINARY_DIR}/npm)
set(lock ${PROJECT_SOURCE_DIR}/package-lock.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lock})
file(SHA256 ${lock} digest)
set(stamp ${MALREFINE_NPM_DIR}/node_modules/.${digest})

if(NOT EXISTS ${stamp})
  find_program(NPM npm REQUIRED)
  file(MAKE_DIRECTORY ${MALREFINE_NPM_DIR})
  foreach(name package.json package-lock.json)
    file(COPY_FILE ${PROJECT_SOURCE_DIR}/${name} ${MALREFINE_NPM_DIR}/${name})
  endforeach()
  execute_process(
    COMMAND ${NPM} ci --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
    WORKING_DIRECTORY ${MALREFINE_NPM_DIR} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${stamp})
endif()
