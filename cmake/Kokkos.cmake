# Finds Kokkos, and mends Debian's package, whose target names an include folder that does not exist.
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos REQUIRED GLOBAL)
  if(TARGET trilinos_kokkoscore)
    set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}"
                                                    INTERFACE_LINK_LIBRARIES trilinos_kokkoscore)
  endif()
endif()
