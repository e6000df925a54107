# Groups a target's sources into translation units. Each unit costs seconds for its headers alone, and nvcc parses them
# three times, so fewer units build and lint much sooner.

# More would save little, and leave one core to finish the solvers alone.
set(graphloop_cuda_files_per_unit 6 CACHE INTERNAL "")

# Adds a unit that includes the given CUDA files. CMake's own unity builds leave those out before version 3.31.
function(graphloop_add_cuda_unit target)
  cmake_path(GET ARGV1 STEM first)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/units/${target}/from_${first}.cu)
  if(GRAPHLOOP_OMIT_DEVICE_CODE)
    string(APPEND unit .cpp)
    # Clang includes a header that the toolkit does not have, for which an empty one stands in.
    set(stand_ins ${PROJECT_BINARY_DIR}/stand_ins)
    file(CONFIGURE OUTPUT ${stand_ins}/texture_fetch_functions.h CONTENT "")
    set_property(SOURCE ${unit} PROPERTY INCLUDE_DIRECTORIES ${stand_ins})
    # These files hold the CPU's inner loops, which are too slow to test unoptimised.
    set_property(SOURCE ${unit} PROPERTY COMPILE_OPTIONS
                 -xcuda --cuda-host-only -nocudalib --cuda-path=${CUDAToolkit_BIN_DIR}/.. -O1)
    # Clang renames kernels, so a C++ file's reference to one is left null. There is no GPU to launch it on anyway.
    target_link_options(${target} PRIVATE LINKER:--unresolved-symbols=ignore-in-object-files)
  endif()
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE includes)
  list(JOIN includes "" includes)
  file(CONFIGURE OUTPUT ${unit} CONTENT "@includes@" @ONLY)
  target_sources(${target} PRIVATE ${unit})
endfunction()

# Call it once the target has all its sources. A file with SKIP_UNITY_BUILD_INCLUSION stays a unit of its own.
function(graphloop_form_units target)
  if(GRAPHLOOP_LARGE_UNITS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 0)
  endif()

  get_target_property(sources ${target} SOURCES)
  set(cuda_sources ${sources})
  list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
  set_property(TARGET ${target} PROPERTY SOURCES ${sources})
  list(LENGTH cuda_sources count)

  set(batch "")
  foreach(source IN LISTS cuda_sources)
    cmake_path(ABSOLUTE_PATH source)
    get_source_file_property(alone ${source} SKIP_UNITY_BUILD_INCLUSION)
    if(GRAPHLOOP_LARGE_UNITS AND count GREATER 1 AND NOT alone)
      list(APPEND batch ${source})
    elseif(GRAPHLOOP_OMIT_DEVICE_CODE)
      graphloop_add_cuda_unit(${target} ${source})
    else()
      target_sources(${target} PRIVATE ${source})
    endif()
    list(LENGTH batch size)
    if(size EQUAL graphloop_cuda_files_per_unit)
      graphloop_add_cuda_unit(${target} ${batch})
      set(batch "")
    endif()
  endforeach()
  if(batch)
    graphloop_add_cuda_unit(${target} ${batch})
  endif()
endfunction()
