file(GLOB check_sources CONFIGURE_DEPENDS *.cpp)
add_library(hopvec_check STATIC ${check_sources})
target_link_libraries(hopvec_check PUBLIC hopvec_core hopvec_internal fmt::fmt)
# The work happens in the kernels; optimising this code would only slow the build.
target_compile_options(hopvec_check PRIVATE -Og)
