file(GLOB cuda_sources CONFIGURE_DEPENDS *.cu *.cpp)
# Its terms are rounded to bf16, so exact division and denormals would only cost instructions.
set_source_files_properties(skipgram_pieces.cu PROPERTIES COMPILE_OPTIONS --use_fast_math)
add_library(hopvec_cuda MODULE ${cuda_sources})
target_link_libraries(hopvec_cuda PRIVATE hopvec_internal hopvec_backend CUDA::cublas
                                          OpenMP::OpenMP_CXX)
if(HOPVEC_WHEEL)
  set_target_properties(hopvec_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_link_libraries(hopvec_cuda PRIVATE CUDA::cudart)
else()
  target_link_libraries(hopvec_cuda PRIVATE CUDA::cudart_static)
endif()
target_compile_options(hopvec_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -lineinfo>)
