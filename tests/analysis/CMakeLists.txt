file(GLOB analysis_test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hopvec_analysis_tests ${analysis_test_sources})
target_link_libraries(hopvec_analysis_tests PRIVATE hopvec_analysis hopvec_test_support
                      GTest::gtest_main)
target_compile_options(hopvec_analysis_tests PRIVATE -O0)
hopvec_register_tests(hopvec_analysis_tests analysis)
