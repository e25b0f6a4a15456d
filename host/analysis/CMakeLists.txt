file(GLOB analysis_sources CONFIGURE_DEPENDS *.cpp)
add_library(hopvec_analysis STATIC ${analysis_sources})
target_link_libraries(hopvec_analysis PUBLIC hopvec_io PRIVATE hopvec_lbfgs)
