# Compiles the C++ blocks of the manual, as one unit that is never linked. See surroundings.cuh.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB_RECURSE examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cu ${PROJECT_SOURCE_DIR}/examples/*.cpp)
if(NOT GRAPHLOOP_WITH_MPI)
  list(FILTER pages EXCLUDE REGEX "/mpi\\.md$")
endif()

set(extract ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake)
# The unit is rewritten only if it changes, so an edit to the prose that moves no block compiles nothing.
add_custom_command(OUTPUT extracted BYPRODUCTS blocks.cu
                   COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" "-DEXAMPLES=${examples}" -DOUTPUT=blocks.cu -P ${extract}
                   COMMAND ${CMAKE_COMMAND} -E touch extracted
                   DEPENDS ${extract} ${pages} ${examples}
                   COMMENT "Extracting the manual's code" VERBATIM)

add_library(graphloop_docs_code OBJECT blocks.cu extracted)
target_include_directories(graphloop_docs_code PRIVATE . ${PROJECT_SOURCE_DIR}/io/include)
target_link_libraries(graphloop_docs_code PRIVATE graphloop::solvers $<TARGET_NAME_IF_EXISTS:graphloop::mpi>)
target_compile_definitions(graphloop_docs_code PRIVATE CCCL_DISABLE_FP16_SUPPORT)
# A fragment leaves things unused, so warnings are off, and it is kept from the linter.
target_compile_options(graphloop_docs_code PRIVATE -w $<$<VERSION_GREATER_EQUAL:${CUDAToolkit_VERSION},12.9>:--Ofast-compile=max>)
set_target_properties(graphloop_docs_code PROPERTIES CUDA_STANDARD 20 EXPORT_COMPILE_COMMANDS OFF)

# graphloop_add_extraction_test(<name> <page> <regex>) expects the extraction to refuse a page in these words.
function(graphloop_add_extraction_test name page complaint)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.md)
  file(WRITE ${file} "${page}")
  add_test(NAME Docs.${name}
           COMMAND ${CMAKE_COMMAND} -DPAGES=${file} "-DEXAMPLES=${examples}" -DOUTPUT=${name}.cu -P ${extract})
  set_tests_properties(Docs.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${complaint}")
endfunction()
graphloop_add_extraction_test(AProgramMustMatchAnExample "```cpp\nint main() { stale(); }\n```\n" "md:2:.*examples/")
graphloop_add_extraction_test(ABlockMustBeClosed "\n```cpp\nint open;\n" "md:3:.*closed")
