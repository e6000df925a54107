graphloop_add_tests(framework_tests
  SOURCES agreement_test.cpp argument_test.cpp branch_test.cpp context_test.cpp cycle_test.cpp data_test.cpp
          debugging_test.cpp device_test.cpp host_call_test.cpp host_step_test.cpp lasting_swap_test.cpp loop_test.cpp
          memory_test.cpp narrowing_test.cpp non_finite_test.cpp range_test.cpp rebind_test.cpp reduction_test.cpp
          reshape_test.cpp running_test.cpp swap_test.cpp thread_test.cpp
          porting/by_value_test.cpp porting/capture_test.cpp porting/joining_test.cpp porting/launch_test.cpp
          porting/switching_test.cpp
          steps/default_stream.cu steps/range_steps.cu steps/small_steps.cu steps/thrust_vector.cu steps/user_kernels.cu
  LIBRARIES graphloop::framework)

# This file turns bounds checking on before it includes graphloop.
set_source_files_properties(steps/small_steps.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set_source_files_properties(steps/default_stream.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                              COMPILE_OPTIONS --default-stream=per-thread)

# ThreadSanitizer has nothing to find in the other tests.
if(GRAPHLOOP_SANITIZE STREQUAL "thread")
  set_property(TARGET framework_tests PROPERTY SOURCES thread_test.cpp steps/small_steps.cu steps/user_kernels.cu)
endif()

# Optimising would take far longer than running the tests.
target_compile_options(framework_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
# A user of -Wextra who sets only some of a struct's options must get no warning.
target_compile_options(framework_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wmissing-field-initializers>)

# The sources end in .in so that the linter, which wants code that compiles, leaves them alone.
function(graphloop_add_compile_error_test name source)
  set(includes "-I$<JOIN:$<TARGET_PROPERTY:framework_tests,INCLUDE_DIRECTORIES>,;-I>")
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/compile_errors)
  set(definitions "$<TARGET_PROPERTY:graphloop_framework,COMPILE_DEFINITIONS>")
  add_test(NAME CompileErrors.${name}
           COMMAND ${CMAKE_COMMAND} -DSOURCE=${folder}/${source}
                   "-DCOMPILE=${ARGN};-std=c++20;${includes};-D$<JOIN:${definitions},;-D>"
                   -P ${folder}/check.cmake)
endfunction()
graphloop_add_compile_error_test(BrokenArgumentRulesAreExplained arguments.cpp.in
                                 ${CMAKE_CXX_COMPILER} -x c++ -fsyntax-only)
graphloop_add_compile_error_test(MisshapenPortableStepsAreExplained portable_steps.cu.in
                                 ${CMAKE_CUDA_COMPILER} -x cu --ptx -arch=compute_75 --extended-lambda)
