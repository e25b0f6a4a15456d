file(GLOB cli_test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(hopvec_cli_tests ${cli_test_sources})
target_link_libraries(hopvec_cli_tests PRIVATE hopvec_io hopvec_test_support
                                               nlohmann_json::nlohmann_json GTest::gtest_main)
target_compile_definitions(hopvec_cli_tests PRIVATE
                           HOPVEC_PROGRAM_FOLDER="$<TARGET_FILE_DIR:hopvec_cli>")
add_library(hopvec_idle_sgemm MODULE faults/idle_sgemm.cpp)
set_source_files_properties(check.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_IDLE_SGEMM="$<TARGET_FILE:hopvec_idle_sgemm>")
add_library(hopvec_failing_rename MODULE faults/failing_rename.cpp)
set_source_files_properties(failed_writes.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_FAILING_RENAME="$<TARGET_FILE:hopvec_failing_rename>")
set_source_files_properties(checkpoints.cpp PROPERTIES
  COMPILE_DEFINITIONS HOPVEC_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
add_dependencies(hopvec_cli_tests hopvec_cli hopvec_idle_sgemm hopvec_failing_rename)
hopvec_register_tests(hopvec_cli_tests cli)

# These run hopvec_emulated, which tests/simt makes.
if(HOPVEC_WITH_CUDA)
  file(GLOB emulated_sources CONFIGURE_DEPENDS emulated/*.cpp)
  target_sources(hopvec_cli_tests PRIVATE ${emulated_sources})
  set_source_files_properties(${emulated_sources} PROPERTIES
                              COMPILE_DEFINITIONS HOPVEC_RANGE_LOG="$<TARGET_FILE:hopvec_range_log>")
  add_dependencies(hopvec_cli_tests hopvec_emulated_plugin hopvec_range_log)
endif()
