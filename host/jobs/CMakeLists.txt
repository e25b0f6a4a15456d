file(GLOB job_sources CONFIGURE_DEPENDS *.cpp)
add_library(hopvec_jobs STATIC ${job_sources})
target_link_libraries(hopvec_jobs PUBLIC hopvec_settings hopvec_analysis
                                  PRIVATE nlohmann_json::nlohmann_json)
# The work happens in the libraries; optimising this code would only slow the build.
target_compile_options(hopvec_jobs PRIVATE -Og)
set_source_files_properties(walk.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(report.cpp PROPERTIES COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS HOPVEC_WITH_CUDA=$<BOOL:${HOPVEC_WITH_CUDA}>)
if(HOPVEC_WITH_CUDA)
  target_link_libraries(hopvec_jobs PRIVATE CUDA::nvtx3)  # Only headers.
endif()
