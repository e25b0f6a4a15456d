add_library(hopvec_backend STATIC backend.cpp)
target_link_libraries(hopvec_backend PRIVATE hopvec_internal)

# The oracle of the tests, the benchmarks and `hopvec check`.
file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cpp)
add_library(hopvec_reference STATIC EXCLUDE_FROM_ALL ${reference_sources})
target_link_libraries(hopvec_reference PUBLIC hopvec_internal hopvec_backend)

# Highway builds each kernel for AVX-512, for AVX2 and for any processor.
set(HOPVEC_UNUSED_VECTORS "" CACHE STRING "HWY_AVX3 or HWY_AVX2, to leave that one out")
set(unused_vectors HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL ${HOPVEC_UNUSED_VECTORS})
list(JOIN unused_vectors | unused_vectors)
add_library(hopvec_highway INTERFACE)
target_link_libraries(hopvec_highway INTERFACE hwy::hwy)
target_compile_definitions(hopvec_highway INTERFACE "HWY_DISABLED_TARGETS=(${unused_vectors})")

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
add_library(hopvec_cpu STATIC ${cpu_sources})
target_link_libraries(hopvec_cpu PRIVATE hopvec_internal hopvec_backend hopvec_highway
                                         hopvec_openblas OpenMP::OpenMP_CXX)
target_compile_options(hopvec_cpu PRIVATE -fno-math-errno)
# Plans have the same bits on every processor, whether or not it can fuse a product into a sum.
set_source_files_properties(cpu/plan_step.cpp reference/plan_step.cpp PROPERTIES
                            COMPILE_OPTIONS -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Without it, a prefetch for writing is compiled as one for reading.
  set_source_files_properties(cpu/skipgram_measure.cpp PROPERTIES COMPILE_OPTIONS -mprfchw)
endif()

if(HOPVEC_WITH_CUDA)
  add_subdirectory(cuda)
endif()
if(HOPVEC_WITH_MPI)
  add_subdirectory(links)
endif()
