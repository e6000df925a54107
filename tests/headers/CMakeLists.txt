# Checks that each public header compiles alone, with the include folders of its own library and of those below it.
#
# A header gains nothing from coming after one that it includes anyway. So one unit checks a chain of them, lowest
# first, in the time that the last would take.
set(compile_hpp ${CMAKE_CXX_COMPILER} -x c++ -fsyntax-only)
set(compile_cuh ${CMAKE_CUDA_COMPILER} -x cu --ptx -arch=compute_75 --extended-lambda -o /dev/null)

function(graphloop_add_header_tests library)
  get_target_property(folder graphloop_${library} SOURCE_DIR)
  string(APPEND folder /include/graphloop)
  file(GLOB_RECURSE headers RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.hpp ${folder}/*.cuh)
  list(FILTER headers EXCLUDE REGEX "(^|/)detail/")
  # The two MPI libraries share a folder of headers.
  if(library STREQUAL "mpi")
    list(REMOVE_ITEM headers mpi/slab_files.hpp)
  elseif(library STREQUAL "mpi_io")
    set(headers mpi/slab_files.hpp)
  endif()

  set(chain_ends ${headers})
  foreach(header IN LISTS headers)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${header})
    file(STRINGS ${folder}/${header} included REGEX "^#include <graphloop/.*>$")
    list(TRANSFORM included REPLACE "#include <graphloop/(.*)>" "\\1")
    foreach(lower IN LISTS included)
      # A plain header must meet the C++ compiler, so it does not join the chain of a CUDA header.
      if(lower IN_LIST chain_ends AND header MATCHES "hpp$")
        list(REMOVE_ITEM chain_ends ${lower})
        set(below_${header} ${lower})
        break()
      endif()
    endforeach()
  endforeach()

  foreach(last IN LISTS chain_ends)
    set(chain "")
    set(header ${last})
    while(header)
      list(PREPEND chain -include ${folder}/${header})
      set(header ${below_${header}})
    endwhile()
    string(REGEX MATCH "[a-z]+$" kind ${last})
    add_test(NAME CompilesAlone.${last}
             COMMAND ${compile_${kind}} -std=c++20 ${chain} /dev/null
                     "-I$<JOIN:$<TARGET_PROPERTY:graphloop_${library},INCLUDE_DIRECTORIES>,;-I>"
                     "-D$<JOIN:$<TARGET_PROPERTY:graphloop_${library},COMPILE_DEFINITIONS>,;-D>"
             COMMAND_EXPAND_LISTS)
  endforeach()

  list(FILTER headers INCLUDE REGEX "hpp$")
  list(TRANSFORM headers PREPEND ${folder}/)
  add_test(NAME Cxx17GetsOneError.${library}
           COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}"
                   "-DCOMPILE=${compile_hpp};-I$<JOIN:$<TARGET_PROPERTY:graphloop_${library},INCLUDE_DIRECTORIES>,;-I>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_cxx17.cmake)
endfunction()

foreach(library IN LISTS graphloop_libraries ITEMS mpi io mpi_io)
  if(TARGET graphloop_${library})
    graphloop_add_header_tests(${library})
  endif()
endforeach()
