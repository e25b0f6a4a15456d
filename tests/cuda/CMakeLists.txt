# Cases that call CUDA themselves. The emulated programs link them too, with their own probes.
file(GLOB cuda_case_sources CONFIGURE_DEPENDS *.cpp)
add_library(hopvec_cuda_cases OBJECT ${cuda_case_sources})
target_include_directories(hopvec_cuda_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(hopvec_cuda_cases PRIVATE hopvec_test_support)

add_library(hopvec_cuda_probes OBJECT probes.cu)
target_link_libraries(hopvec_cuda_probes PUBLIC hopvec_internal CUDA::cudart_static)
target_link_libraries(hopvec_gpu_cases PRIVATE hopvec_cuda_cases hopvec_cuda_probes)
