# The project's own programs link this, because they also use what the shared library hides.
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS runtime/*.cpp graph/*.cpp sparse/*.cpp ops/*.cpp
     solver/*.cpp model/*.cpp store/*.cpp distributed/*.cpp training/*.cpp)
add_library(hopvec_core STATIC ${host_sources})
target_link_libraries(hopvec_core PRIVATE hopvec_internal hopvec_cpu hopvec_backend hopvec_openblas
                      fmt::fmt OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ZLIB::ZLIB
                      ${CMAKE_DL_LIBS})
set_source_files_properties(runtime/context.cpp runtime/devices.cpp runtime/free_memory.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_WITH_CUDA=$<BOOL:${HOPVEC_WITH_CUDA}>)

# Option structs grow, so the C++ library's binary interface belongs to one minor version.
hopvec_add_public_library(hopvec ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} exports.map
                          $<TARGET_OBJECTS:hopvec_core>)
target_link_libraries(hopvec PRIVATE hopvec_core)
target_compile_features(hopvec PUBLIC cxx_std_20)

add_subdirectory(io)
add_subdirectory(analysis)
add_subdirectory(settings)
add_subdirectory(jobs)
add_subdirectory(check)
add_subdirectory(cli)
add_subdirectory(bindings/c)
if(HOPVEC_PYTHON_MODULE)
  add_subdirectory(bindings/python)
endif()
