# Defines Kokkos::kokkos if Kokkos can be found and the application has not brought its own.
if(NOT TARGET Kokkos::kokkos)
  block(PROPAGATE Kokkos_ENABLE_OPENMP Kokkos_ENABLE_THREADS Kokkos_ENABLE_HPX)
    # Otherwise Debian's package warns, and forces this setting on the whole build.
    set(CMAKE_CXX_EXTENSIONS OFF)
    find_package(Kokkos QUIET GLOBAL)
    # Debian's target names an include folder that does not exist.
    if(TARGET trilinos_kokkoscore)
      set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}"
                                                      INTERFACE_LINK_LIBRARIES trilinos_kokkoscore)
    endif()
  endblock()
endif()

set(graphloop_kokkos_is_threaded OFF)
if(Kokkos_ENABLE_OPENMP OR Kokkos_ENABLE_THREADS OR Kokkos_ENABLE_HPX)
  set(graphloop_kokkos_is_threaded ON)
endif()
