add_library(hopvec_mpi MODULE mpi.cpp roll_call.cpp)
target_link_libraries(hopvec_mpi PRIVATE hopvec_internal MPI::MPI_CXX)

if(HOPVEC_WITH_NCCL)
  add_library(hopvec_nccl MODULE nccl.cpp)
  target_include_directories(hopvec_nccl SYSTEM PRIVATE ${HOPVEC_NCCL_INCLUDE})
  target_link_libraries(hopvec_nccl PRIVATE hopvec_internal CUDA::cudart_static
                                            ${HOPVEC_NCCL_LIBRARY})
endif()
