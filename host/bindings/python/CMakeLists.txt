find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB python_sources CONFIGURE_DEPENDS *.cpp)
if(HOPVEC_STABLE_ABI)
  set(python_abi BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(hopvec_python NB_SUPPRESS_WARNINGS ${python_abi} ${python_sources})
target_link_libraries(hopvec_python PRIVATE hopvec_jobs)
set_target_properties(hopvec_python PROPERTIES OUTPUT_NAME _core
                      INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
set_source_files_properties(module.cpp PROPERTIES
                            COMPILE_DEFINITIONS HOPVEC_VERSION="${PROJECT_VERSION}")

# The package's folder is a whole prefix of hopvec, with these at its top.
set(in_package COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS hopvec_python LIBRARY DESTINATION . ${in_package})
install(DIRECTORY hopvec/ DESTINATION . ${in_package} PATTERN __pycache__ EXCLUDE)
if(HOPVEC_WHEEL)
  # Under its usual name, by which a process loads either this one or PyTorch's, and never both.
  file(REAL_PATH ${OpenMP_gomp_LIBRARY} gomp_file)
  install(FILES ${gomp_file} RENAME libgomp.so.1 DESTINATION ${CMAKE_INSTALL_LIBDIR} ${in_package})
  install(DIRECTORY ${HOPVEC_NOTICES}/ DESTINATION notices ${in_package})
endif()
add_custom_target(hopvec_python_package DEPENDS hopvec_python hopvec_cli hopvec hopvec_c)
