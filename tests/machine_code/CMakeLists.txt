# Checks of the built device code, which need no GPU.
find_program(GRAPHLOOP_PYTHON python3 HINTS /usr/bin REQUIRED)

# These are for sm_90 and optimised in every build, since otherwise there is no wait or no load is moved.
add_library(tempting_kernels OBJECT kernels.cu)
graphloop_configure_target(tempting_kernels)
target_link_libraries(tempting_kernels PRIVATE graphloop::framework)
set_target_properties(tempting_kernels PROPERTIES CUDA_ARCHITECTURES 90)
target_compile_options(tempting_kernels PRIVATE --no-compress)
string(REGEX REPLACE "--Ofast-compile=[a-z]+" "" CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS}")

# compute-sanitizer cannot follow the generic address of a kernel's parameters, which is what `cvta.param` makes.
add_test(NAME StepsTakeNoAddressOfTheirParameters
         COMMAND grep --text --only-matching -e cvta.param -e call.uni $<TARGET_OBJECTS:tempting_kernels>)
set_tests_properties(StepsTakeNoAddressOfTheirParameters PROPERTIES FAIL_REGULAR_EXPRESSION cvta.param)

# No kernel may reach global memory before it waits for the kernel before it.
function(graphloop_add_wait_check name)
  add_test(NAME NoLoadComesBeforeTheWait.${name}
           COMMAND ${GRAPHLOOP_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check_waits.py ${ARGN})
  set_tests_properties(NoLoadComesBeforeTheWait.${name} PROPERTIES
                       SKIP_RETURN_CODE 77 ENVIRONMENT_MODIFICATION PATH=path_list_append:${CUDAToolkit_BIN_DIR})
endfunction()

graphloop_add_wait_check(InUsersKernels $<TARGET_OBJECTS:tempting_kernels> --broken broken_on_purpose)
foreach(library IN LISTS graphloop_libraries)
  graphloop_add_wait_check(${library} $<TARGET_FILE:graphloop_${library}>)
endforeach()
