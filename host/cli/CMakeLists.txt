find_package(CLI11 REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hopvec_cli ${cli_sources})
set_target_properties(hopvec_cli PROPERTIES OUTPUT_NAME hopvec)
hopvec_finds_plugins(hopvec_cli)
target_link_libraries(hopvec_cli PRIVATE hopvec_settings hopvec_analysis hopvec_check
                                         hopvec_reference CLI11::CLI11 nlohmann_json::nlohmann_json)
# The work happens in the libraries; optimising this code would only slow the build.
target_compile_options(hopvec_cli PRIVATE -Og)
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(check.cpp report.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_WITH_CUDA=$<BOOL:${HOPVEC_WITH_CUDA}>)
if(HOPVEC_WITH_CUDA)
  target_link_libraries(hopvec_cli PRIVATE CUDA::nvtx3)  # Only headers.
endif()
set_source_files_properties(walk.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_property(SOURCE main.cpp check.cpp APPEND PROPERTY
             COMPILE_DEFINITIONS HOPVEC_VERSION="${PROJECT_VERSION}")
