# Checks that each of HEADERS either compiles as C++17, or gives one error that says what to do.
foreach(header IN LISTS HEADERS)
  execute_process(COMMAND ${COMPILE} -std=c++17 -include ${header} /dev/null RESULT_VARIABLE failed ERROR_VARIABLE output)
  string(REGEX MATCHALL "error: " errors "${output}")
  if(failed AND NOT (errors STREQUAL "error: " AND output MATCHES "graphloop needs C\\+\\+20"))
    string(SUBSTRING "${output}" 0 600 output)
    message(SEND_ERROR "${header} does not give the one error:\n${output}")
  endif()
endforeach()
