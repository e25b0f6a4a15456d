# Jobs of several processes, which talk only through the loopback interface. The
# variables are Open MPI's.
set(mpi_environment OMP_WAIT_POLICY=passive OMP_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
    OMPI_MCA_plm=isolated OMPI_MCA_odls_base_sigkill_timeout=0 ASAN_OPTIONS=detect_leaks=0)

# Two launchers that start at once can collide in making their session folder.
function(hopvec_add_mpi_test name)
  add_test(NAME processes.${name} COMMAND ${ARGN})
  set_tests_properties(processes.${name} PROPERTIES LABELS processes TIMEOUT 300 RESOURCE_LOCK mpi
                                                    ENVIRONMENT "${mpi_environment}")
endfunction()

add_library(hopvec_rank_cases OBJECT checkpoints.cpp encoders.cpp failures.cpp links.cpp tables.cpp)
target_link_libraries(hopvec_rank_cases PUBLIC hopvec_test_support)

# A program that runs those cases in every rank of a job.
function(hopvec_add_rank_program name)
  add_executable(hopvec_${name}_ranks main.cpp ${ARGN})
  target_link_libraries(hopvec_${name}_ranks PRIVATE hopvec_rank_cases hopvec_test_support
                                                     MPI::MPI_CXX)
  add_dependencies(hopvec_${name}_ranks hopvec_mpi)
  foreach(ranks 2 3)
    hopvec_add_mpi_test(${name}_${ranks}_ranks ${MPIEXEC_EXECUTABLE} -n ${ranks}
                        $<TARGET_FILE:hopvec_${name}_ranks>)
  endforeach()
endfunction()

hopvec_add_rank_program(cpu cpu.cpp)
target_link_libraries(hopvec_cpu_ranks PRIVATE hopvec_c)
if(HOPVEC_WITH_NCCL)
  hopvec_add_rank_program(emulated emulated.cpp nccl_over_mpi.cpp
                          ${PROJECT_SOURCE_DIR}/kernels/links/nccl.cpp)
  target_include_directories(hopvec_emulated_ranks SYSTEM PRIVATE ${HOPVEC_NCCL_INCLUDE})
  target_link_libraries(hopvec_emulated_ranks PRIVATE hopvec_emulated_kernels
                        hopvec_emulated_checker hopvec_simt)
  # ASan calls dlopen on the program's behalf, and so sees its RPATH but not a RUNPATH.
  target_link_options(hopvec_emulated_ranks PRIVATE -fsanitize=address,undefined
                                                    LINKER:--disable-new-dtags)

  # The emulated plug-in also stands for that of NCCL.
  target_sources(hopvec_emulated_plugin PRIVATE nccl_over_mpi.cpp
                                                ${PROJECT_SOURCE_DIR}/kernels/links/nccl.cpp)
  target_include_directories(hopvec_emulated_plugin SYSTEM PRIVATE ${HOPVEC_NCCL_INCLUDE})
  target_link_libraries(hopvec_emulated_plugin PRIVATE MPI::MPI_CXX)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulated)
  file(CREATE_LINK libhopvec_cuda.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulated/libhopvec_nccl.so
       SYMBOLIC)
endif()

add_executable(hopvec_mpirun_jobs jobs.cpp ../cli/program.cpp)
target_link_libraries(hopvec_mpirun_jobs PRIVATE hopvec_test_support nlohmann_json::nlohmann_json
                                                 GTest::gtest_main)
target_compile_definitions(hopvec_mpirun_jobs PRIVATE HOPVEC_MPIRUN="${MPIEXEC_EXECUTABLE}"
                           HOPVEC_PROGRAM_FOLDER="$<TARGET_FILE_DIR:hopvec_cli>")
add_dependencies(hopvec_mpirun_jobs hopvec_cli hopvec_mpi)
if(HOPVEC_WITH_NCCL)
  target_sources(hopvec_mpirun_jobs PRIVATE all_gpus.cpp)
endif()
hopvec_add_mpi_test(jobs hopvec_mpirun_jobs)
