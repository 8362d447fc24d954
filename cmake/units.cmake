# Most of the time to compile or lint a file goes into the templates of its headers, so the files of
# a target are compiled together, as one unit. Their private names must therefore differ.
option(CMAKE_UNITY_BUILD "Compile the files of each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)  # so that ccache serves other checkouts too

# GCC takes the files of a unit for headers, where a field may not have a private type.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# add_folders(TARGET FOLDER…) adds the .cpp files of those folders to the target.
function(add_folders target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  target_sources(${target} PRIVATE ${sources})
  foreach(source ${sources})
    # Highway's targets are set for a whole unit, and a kernel includes itself once for each.
    file(STRINGS ${source} is_kernel REGEX "^#include .(hwy/foreach_target|refiner/targets).h")
    if(is_kernel)
      set_property(SOURCE ${source} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
endfunction()
