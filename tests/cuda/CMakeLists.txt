# Cases that call CUDA themselves. The emulated programs compile them too.
file(GLOB cuda_case_sources CONFIGURE_DEPENDS *.cu *.cpp)
add_library(hopvec_cuda_cases OBJECT ${cuda_case_sources})
target_link_libraries(hopvec_cuda_cases PUBLIC hopvec_test_support CUDA::cudart_static)
target_link_libraries(hopvec_gpu_cases PRIVATE hopvec_cuda_cases)
