find_package(benchmark REQUIRED)

# Only the baselines are timed, so only they are worth the time that full optimisation takes.
file(GLOB bench_sources CONFIGURE_DEPENDS cases/*.cpp harness/*.cpp)
set_source_files_properties(${bench_sources} PROPERTIES COMPILE_OPTIONS -O1)

add_executable(hopvec_bench ${bench_sources} platforms/cpu.cpp)
target_link_libraries(hopvec_bench PRIVATE hopvec_io hopvec_reference hopvec_internal fmt::fmt
                                           benchmark::benchmark OpenMP::OpenMP_CXX)
set_source_files_properties(harness/main.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_WITH_CUDA=$<BOOL:${HOPVEC_WITH_CUDA}>)
if(HOPVEC_WITH_CUDA)
  target_sources(hopvec_bench PRIVATE platforms/cuda.cpp platforms/cusparse.cpp
                                      platforms/plain_walk.cu)
  target_link_libraries(hopvec_bench PRIVATE CUDA::cudart_static CUDA::cusparse)
  target_compile_options(hopvec_bench PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
endif()

if(HOPVEC_TESTS)
  # Every case checks its result and its baselines', and the program fails if one is wrong.
  add_test(NAME bench.checks_every_case
           COMMAND hopvec_bench --device cpu --graphs arxiv@0.003,road@0.0002,star@0.001 --widths 19
                   --layers 32x16 --walks 64 --pairs 512 --benchmark_min_time=0)
  set_tests_properties(bench.checks_every_case PROPERTIES LABELS bench
                                                          ENVIRONMENT OMP_WAIT_POLICY=passive)
endif()
