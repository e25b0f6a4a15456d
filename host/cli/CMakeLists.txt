find_package(CLI11 REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hopvec_cli ${cli_sources})
set_target_properties(hopvec_cli PROPERTIES OUTPUT_NAME hopvec)
hopvec_finds_plugins(hopvec_cli)
target_link_libraries(hopvec_cli PRIVATE hopvec_jobs hopvec_check hopvec_reference CLI11::CLI11)
# The work happens in the libraries; optimising this code would only slow the build.
target_compile_options(hopvec_cli PRIVATE -Og)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS HOPVEC_CMAKE_FOLDER="${hopvec_bin_to_lib}/cmake/hopvec")
set_source_files_properties(all_gpus.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_MPI_LAUNCHER="$<$<BOOL:${HOPVEC_WITH_NCCL}>:${MPIEXEC_EXECUTABLE}>")
set_source_files_properties(check.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_WITH_CUDA=$<BOOL:${HOPVEC_WITH_CUDA}>)
set_property(SOURCE main.cpp check.cpp APPEND PROPERTY
             COMPILE_DEFINITIONS HOPVEC_VERSION="${PROJECT_VERSION}")
