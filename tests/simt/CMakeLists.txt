# The CUDA back end, compiled by the C++ compiler and run on an emulated machine.
enable_language(C)
find_package(Boost REQUIRED COMPONENTS context)

set(backend_folder ${PROJECT_SOURCE_DIR}/kernels/cuda)
file(GLOB backend_sources CONFIGURE_DEPENDS ${backend_folder}/*.cpp)
file(GLOB device_sources CONFIGURE_DEPENDS ${backend_folder}/*.cu ../cuda/*.cu tests/*.cu)
list(REMOVE_ITEM device_sources ${backend_folder}/sort.cu)
set_source_files_properties(${device_sources} PROPERTIES LANGUAGE CXX)

add_library(hopvec_simt_headers INTERFACE)
target_include_directories(hopvec_simt_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(hopvec_simt_headers INTERFACE hopvec_internal Boost::headers)

# Objects of the emulator itself, which is optimised and not instrumented.
function(hopvec_add_emulator_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_link_libraries(${target} PUBLIC hopvec_simt_headers Boost::context ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE -O2 -g1)
endfunction()

hopvec_add_emulator_objects(hopvec_simt cublas.cpp fibre.cpp memory.cpp pinned.cpp report.cpp
  runtime.cpp scheduler.cpp sort.cpp streams.cpp tensor_cores.cpp transfers.cpp warp.cpp
  ${backend_sources})
target_link_libraries(hopvec_simt PRIVATE OpenMP::OpenMP_CXX)
# An example that calls CUDA itself takes the runtime from the emulated plug-in.
set_source_files_properties(runtime.cpp streams.cpp PROPERTIES COMPILE_OPTIONS -fvisibility=default)

file(GLOB test_sources CONFIGURE_DEPENDS tests/*.cpp)
add_library(hopvec_simt_tests OBJECT main.cpp ${test_sources})
target_link_libraries(hopvec_simt_tests PUBLIC hopvec_simt_headers hopvec_test_support)

# A program of every case, whose device code is compiled with FLAGS and watched by CHECKER. TESTS
# need that checker.
function(hopvec_add_emulated_cases name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TESTS" "CHECKER;FLAGS")
  hopvec_add_emulator_objects(hopvec_${name}_checker ${arg_CHECKER})

  add_library(hopvec_${name}_kernels OBJECT ${device_sources})
  target_include_directories(hopvec_${name}_kernels BEFORE PRIVATE shadow)
  target_link_libraries(hopvec_${name}_kernels PRIVATE hopvec_simt_headers)
  target_compile_options(hopvec_${name}_kernels PRIVATE
    -O1 -g1 -fno-strict-aliasing -fno-semantic-interposition -Wno-unknown-pragmas
    -Wno-maybe-uninitialized "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/builtins.hpp" ${arg_FLAGS})

  # The kernels come first, so that the linker keeps their instrumented copies of inline functions.
  file(GLOB own_tests CONFIGURE_DEPENDS ${arg_TESTS}/*.cpp)
  add_library(hopvec_${name}_tests OBJECT ${own_tests})
  target_link_libraries(hopvec_${name}_tests PRIVATE hopvec_simt_headers hopvec_test_support)
  add_executable(hopvec_${name}_cases)
  target_link_libraries(hopvec_${name}_cases PRIVATE hopvec_${name}_kernels hopvec_${name}_checker
                        hopvec_simt hopvec_${name}_tests hopvec_simt_tests hopvec_cuda_cases
                        hopvec_cases)
  gtest_discover_tests(hopvec_${name}_cases TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS emulated ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

hopvec_add_emulated_cases(emulated CHECKER address_checker.cpp TESTS tests/address
  FLAGS -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all
        -fno-sanitize-address-use-after-scope)
target_link_options(hopvec_emulated_cases PRIVATE -fsanitize=address,undefined)

# Without -fno-tree-sra, the hooks would see a float4 as four floats.
hopvec_add_emulated_cases(race CHECKER race_checker.cpp sectors.cpp TESTS tests/race
  FLAGS -fsanitize=thread -fno-tree-sra --param=tsan-instrument-func-entry-exit=0)

# bin/hopvec_emulated runs the real command, which finds this library in place of the CUDA plug-in.
# It borrows the race checker's kernels, because a third build of them would be slow.
hopvec_add_emulator_objects(hopvec_no_checker no_checker.cpp settings.cpp)
add_library(hopvec_emulated_plugin SHARED)
set_target_properties(hopvec_emulated_plugin PROPERTIES OUTPUT_NAME hopvec_cuda
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulated)
target_link_libraries(hopvec_emulated_plugin PRIVATE hopvec_race_kernels hopvec_no_checker
                                                     hopvec_simt hopvec_backend)
target_link_options(hopvec_emulated_plugin PRIVATE LINKER:--no-undefined,-Bsymbolic)
file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/hopvec_emulated CONTENT [[#!/bin/sh
export LD_LIBRARY_PATH="$<TARGET_FILE_DIR:hopvec_emulated_plugin>${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$<TARGET_FILE:hopvec_cli>" "$@"
]] FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                    WORLD_EXECUTE)

add_library(hopvec_range_log MODULE range_log.cpp)
target_link_libraries(hopvec_range_log PRIVATE hopvec_simt_headers)

add_executable(hopvec_emulated_on_device ${PROJECT_SOURCE_DIR}/examples/on_device/on_device.c)
target_link_libraries(hopvec_emulated_on_device PRIVATE hopvec_c hopvec_emulated_plugin)
target_include_directories(hopvec_emulated_on_device SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# The real plug-in has the same name.
target_link_options(hopvec_emulated_on_device BEFORE PRIVATE
                    LINKER:-rpath,$<TARGET_FILE_DIR:hopvec_emulated_plugin>)
add_test(NAME emulated.example_on_device COMMAND hopvec_emulated_on_device)
set_tests_properties(emulated.example_on_device PROPERTIES LABELS emulated
                     PASS_REGULAR_EXPRESSION "^64 of 64 nodes")
