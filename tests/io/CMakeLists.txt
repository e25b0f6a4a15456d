file(GLOB io_test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hopvec_io_tests ${io_test_sources} ../fuzz/readers.cpp)
target_link_libraries(hopvec_io_tests PRIVATE hopvec_io OpenMP::OpenMP_CXX GTest::gtest_main)
target_compile_options(hopvec_io_tests PRIVATE -O0)
target_compile_definitions(hopvec_io_tests PRIVATE
                           HOPVEC_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
hopvec_register_tests(hopvec_io_tests io)
