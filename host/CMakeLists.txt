file(GLOB host_sources CONFIGURE_DEPENDS runtime/*.cpp graph/*.cpp ops/*.cpp model/*.cpp
     solver/*.cpp training/*.cpp)
add_library(hopvec STATIC ${host_sources})
add_library(hopvec::hopvec ALIAS hopvec)
target_include_directories(hopvec PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(hopvec PUBLIC cxx_std_20)
target_link_libraries(hopvec PRIVATE hopvec_internal hopvec_cpu hopvec_openblas fmt::fmt
                                     OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ZLIB::ZLIB
                                     ${CMAKE_DL_LIBS})
set_source_files_properties(runtime/context.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_WITH_CUDA=$<BOOL:${HOPVEC_WITH_CUDA}>)
if(HOPVEC_WITH_CUDA OR HOPVEC_WITH_MPI)
  # Where a program looks for what it loads on demand: beside its own folder, then in this build.
  target_link_options(hopvec INTERFACE "LINKER:-rpath,$ORIGIN/../lib"
                                       "LINKER:-rpath,${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
endif()

add_subdirectory(io)
add_subdirectory(analysis)
add_subdirectory(cli)
