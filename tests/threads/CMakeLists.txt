# The library again, instrumented. Only the plainest vectors are built, to save compile time.
foreach(library hopvec_core hopvec_cpu)
  get_target_property(sources ${library} SOURCES)
  list(APPEND library_sources ${sources})
endforeach()
add_executable(hopvec_thread_tests contexts.cpp ${library_sources}
                                   ${PROJECT_SOURCE_DIR}/kernels/backend.cpp)
target_link_libraries(hopvec_thread_tests PRIVATE hopvec_test_support hopvec_highway hopvec_openblas
                      OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ZLIB::ZLIB GTest::gtest_main)
target_compile_definitions(hopvec_thread_tests PRIVATE HOPVEC_WITH_CUDA=0 HWY_COMPILE_ONLY_STATIC)
target_compile_options(hopvec_thread_tests PRIVATE -fsanitize=thread)
hopvec_precompile(hopvec_thread_tests PRIVATE <cmake/common_headers.hpp>)
target_link_options(hopvec_thread_tests PRIVATE -fsanitize=thread)
# GCC 12's sanitizer cannot start under the address randomisation of recent kernels.
set_target_properties(hopvec_thread_tests PROPERTIES CROSSCOMPILING_EMULATOR "setarch;x86_64;-R")
hopvec_register_tests(hopvec_thread_tests threads)
