file(GLOB c_test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hopvec_c_tests ${c_test_sources})
target_link_libraries(hopvec_c_tests PRIVATE hopvec::hopvec_c hopvec_test_support GTest::gtest_main)
hopvec_register_tests(hopvec_c_tests c)
