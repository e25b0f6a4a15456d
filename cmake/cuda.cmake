# Sets HOPVEC_WITH_CUDA, and enables the language if it is on.
set(HOPVEC_WITH_CUDA OFF)
set(hopvec_oldest_cuda 13.0)
if(NOT HOPVEC_CUDA)
  return()
endif()

if(CMAKE_CUDA_COMPILER)
  set(hopvec_nvcc ${CMAKE_CUDA_COMPILER})
elseif(NOT "$ENV{CUDACXX}" STREQUAL "")
  separate_arguments(hopvec_nvcc UNIX_COMMAND "$ENV{CUDACXX}")
else()
  find_program(hopvec_nvcc nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
  if(NOT hopvec_nvcc)
    message(STATUS "hopvec: there is no nvcc, so this build is for the CPU alone")
    return()
  endif()
  set(hopvec_found_nvcc ON)
endif()

execute_process(COMMAND ${hopvec_nvcc} --version OUTPUT_VARIABLE hopvec_nvcc_says ERROR_QUIET)
if(NOT hopvec_nvcc_says MATCHES "release ([0-9]+\\.[0-9]+)")
  message(FATAL_ERROR "hopvec: ${hopvec_nvcc} is no nvcc that runs. Name one in CUDACXX, or pass "
                      "-DHOPVEC_CUDA=OFF.")
elseif(CMAKE_MATCH_1 VERSION_LESS hopvec_oldest_cuda)
  message(WARNING "hopvec: ${hopvec_nvcc} is of CUDA ${CMAKE_MATCH_1}, and the GPU back end needs "
                  "${hopvec_oldest_cuda}, so this build is for the CPU alone. CUDACXX can name a "
                  "newer nvcc.")
  return()
endif()

set(HOPVEC_WITH_CUDA ON)
if(hopvec_found_nvcc)
  set(CMAKE_CUDA_COMPILER ${hopvec_nvcc} CACHE FILEPATH "The CUDA compiler")
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
# CMake 3.25.1 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
find_package(CUDAToolkit REQUIRED)
