file(GLOB cuda_sources CONFIGURE_DEPENDS *.cu *.cpp)
add_library(hopvec_cuda MODULE ${cuda_sources})
target_link_libraries(hopvec_cuda PRIVATE hopvec_internal CUDA::cudart_static CUDA::cublas)
target_compile_options(hopvec_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -lineinfo>)
set_target_properties(hopvec_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden
                                             CUDA_VISIBILITY_PRESET hidden)
