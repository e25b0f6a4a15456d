cmake_minimum_required(VERSION 3.25)
project(hopvec VERSION 0.1.0 DESCRIPTION "Representation learning on graphs" LANGUAGES CXX)

option(HOPVEC_CUDA "Build the CUDA back end if nvcc is found" ON)
option(HOPVEC_MPI "Build support for several processes if MPI is found" ON)
option(HOPVEC_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HOPVEC_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(HOPVEC_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/links.cmake)

# For the project's own code, which includes internal headers by their path from the root.
add_library(hopvec_internal INTERFACE)
target_include_directories(hopvec_internal INTERFACE ${PROJECT_SOURCE_DIR}
                                                     ${PROJECT_SOURCE_DIR}/include)
target_compile_options(hopvec_internal INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers>
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${HOPVEC_WERROR}>>:-Werror>)

add_subdirectory(kernels)
add_subdirectory(host)
if(HOPVEC_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(HOPVEC_BENCHMARKS)
  add_subdirectory(bench)
endif()
