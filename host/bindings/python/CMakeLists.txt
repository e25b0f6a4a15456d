find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB python_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(hopvec_python NB_SUPPRESS_WARNINGS ${python_sources})
target_link_libraries(hopvec_python PRIVATE hopvec_settings)
set_target_properties(hopvec_python PROPERTIES OUTPUT_NAME _core
                      INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
set_source_files_properties(module.cpp PROPERTIES
                            COMPILE_DEFINITIONS HOPVEC_VERSION="${PROJECT_VERSION}")

# The package is whole in itself: it holds the command and the plug-ins too.
set(in_package COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS hopvec_python LIBRARY DESTINATION hopvec ${in_package})
install(TARGETS hopvec_cli ${hopvec_plugins}
        RUNTIME DESTINATION hopvec/bin ${in_package}
        LIBRARY DESTINATION hopvec/${CMAKE_INSTALL_LIBDIR} ${in_package})
install(DIRECTORY hopvec DESTINATION . ${in_package} PATTERN __pycache__ EXCLUDE)
add_custom_target(hopvec_python_package DEPENDS hopvec_python hopvec_cli)
