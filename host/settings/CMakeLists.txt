file(GLOB settings_sources CONFIGURE_DEPENDS *.cpp)
add_library(hopvec_settings STATIC ${settings_sources})
target_link_libraries(hopvec_settings PUBLIC hopvec_io)
target_compile_options(hopvec_settings PRIVATE -Og)
