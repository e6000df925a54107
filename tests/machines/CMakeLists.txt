# These pose as other people's machines, by putting stand-ins for the system's programs first on PATH.
foreach(script old_packages other_gpus)
  add_test(NAME OtherMachines.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(OtherMachines.${script} PROPERTIES ENVIRONMENT CUDACXX=${CMAKE_CUDA_COMPILER})
endforeach()
