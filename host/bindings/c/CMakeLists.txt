# It holds its own copy of the core, so that its interface can outlast the C++ library's.
file(GLOB c_sources CONFIGURE_DEPENDS *.cpp)
hopvec_add_public_library(hopvec_c 1 exports.map ${c_sources})
target_link_libraries(hopvec_c PRIVATE hopvec_settings)
target_compile_options(hopvec_c PRIVATE -O1)
set_source_files_properties(context.cpp PROPERTIES
                            COMPILE_DEFINITIONS HOPVEC_VERSION="${PROJECT_VERSION}")
