find_package(GTest REQUIRED)
include(GoogleTest)

# Optimising test code costs more time than it saves.
add_library(hopvec_test_support STATIC support/datasets.cpp support/every_operation.cpp
                                       support/graphs.cpp support/matrices.cpp)
target_link_libraries(hopvec_test_support PUBLIC hopvec_core hopvec_reference hopvec_internal fmt::fmt
                                                 GTest::gtest)
# -fPIC lets programs and libraries share one precompiled header.
target_compile_options(hopvec_test_support PUBLIC -O0 -fPIC)

# Passes its arguments to target_precompile_headers. ccache takes such a target only if it is told
# that it may, and then cannot see a change in __DATE__ or __TIME__.
function(hopvec_precompile target)
  target_precompile_headers(${target} ${ARGN})
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES ccache AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
                 env CCACHE_SLOPPINESS=pch_defines,time_macros ${CMAKE_CXX_COMPILER_LAUNCHER})
    target_compile_options(${target} PRIVATE -fpch-preprocess)
  endif()
endfunction()
hopvec_precompile(hopvec_test_support PRIVATE <tests/support/common_headers.hpp>)

# Registers each test of a program under a CTest label.
function(hopvec_register_tests target label)
  # Spinning OpenMP threads starve each other when tests run side by side.
  gtest_discover_tests(${target} TEST_PREFIX ${label}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${label} ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# The one list of cases. Each program that links it defines tested_context() for its back end.
file(GLOB case_sources CONFIGURE_DEPENDS cases/*.cpp)
add_library(hopvec_cases OBJECT ${case_sources})
target_link_libraries(hopvec_cases PUBLIC hopvec_test_support hopvec_check)

add_executable(hopvec_cpu_cases support/cpu_main.cpp)
target_link_libraries(hopvec_cpu_cases PRIVATE hopvec_cases hopvec_highway)
hopvec_register_tests(hopvec_cpu_cases cpu)
foreach(vectors avx2 scalar)
  add_test(NAME cpu.with_${vectors} COMMAND hopvec_cpu_cases --vectors=${vectors})
  set_tests_properties(cpu.with_${vectors} PROPERTIES LABELS cpu
                                                      ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()

add_executable(hopvec_gpu_cases support/gpu_main.cpp)
target_link_libraries(hopvec_gpu_cases PRIVATE hopvec_cases)
hopvec_register_tests(hopvec_gpu_cases gpu)

file(GLOB host_test_sources CONFIGURE_DEPENDS host/*.cpp)
add_executable(hopvec_host_tests ${host_test_sources})
target_link_libraries(hopvec_host_tests PRIVATE hopvec_test_support hopvec_check
                                                nlohmann_json::nlohmann_json GTest::gtest_main)
target_compile_definitions(hopvec_host_tests PRIVATE
                           HOPVEC_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
hopvec_register_tests(hopvec_host_tests host)

add_subdirectory(io)
add_subdirectory(analysis)
add_subdirectory(cli)
add_subdirectory(c)
add_subdirectory(threads)
if(HOPVEC_WITH_CUDA)
  add_subdirectory(cuda)
  add_subdirectory(simt)
endif()
if(HOPVEC_WITH_MPI)
  add_subdirectory(processes)
endif()

# These have the flags of hopvec_test_support, which -fopenmp or a sanitizer would change.
foreach(name cases cpu_cases gpu_cases host_tests analysis_tests cli_tests c_tests cuda_cases
             simt_tests emulated_tests race_tests rank_cases mpirun_jobs)
  if(TARGET hopvec_${name})
    hopvec_precompile(hopvec_${name} REUSE_FROM hopvec_test_support)
  endif()
endforeach()
