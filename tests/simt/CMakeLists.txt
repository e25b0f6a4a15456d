# The CUDA back end, compiled by the C++ compiler and run on an emulated machine.
find_package(Boost REQUIRED COMPONENTS context)

set(backend_folder ${PROJECT_SOURCE_DIR}/kernels/cuda)
file(GLOB backend_sources CONFIGURE_DEPENDS ${backend_folder}/*.cpp)
file(GLOB device_sources CONFIGURE_DEPENDS ${backend_folder}/*.cu ../cuda/*.cu tests/*.cu)
list(REMOVE_ITEM device_sources ${backend_folder}/sort.cu)
set_source_files_properties(${device_sources} PROPERTIES LANGUAGE CXX)

add_library(hopvec_simt_headers INTERFACE)
target_include_directories(hopvec_simt_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(hopvec_simt_headers INTERFACE hopvec_internal Boost::headers)

add_library(hopvec_simt OBJECT cublas.cpp fibre.cpp memory.cpp report.cpp runtime.cpp scheduler.cpp
                               sort.cpp streams.cpp transfers.cpp warp.cpp ${backend_sources})
target_link_libraries(hopvec_simt PUBLIC hopvec_simt_headers Boost::context ${CMAKE_DL_LIBS})
target_compile_options(hopvec_simt PRIVATE -O2 -g1 -fno-semantic-interposition)

file(GLOB test_sources CONFIGURE_DEPENDS ../cuda/*.cpp tests/*.cpp)
add_library(hopvec_simt_tests OBJECT main.cpp ${test_sources})
target_link_libraries(hopvec_simt_tests PUBLIC hopvec_simt_headers hopvec_test_support)

# A program of every case, whose device code is compiled with FLAGS and watched by CHECKER.
function(hopvec_add_emulated_cases name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "CHECKER;FLAGS")
  add_library(hopvec_${name}_kernels OBJECT ${device_sources})
  target_include_directories(hopvec_${name}_kernels BEFORE PRIVATE shadow)
  target_link_libraries(hopvec_${name}_kernels PRIVATE hopvec_simt_headers)
  target_compile_options(hopvec_${name}_kernels PRIVATE
    -O1 -g1 -fno-strict-aliasing -fno-semantic-interposition -Wno-unknown-pragmas
    -Wno-maybe-uninitialized "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/builtins.hpp" ${arg_FLAGS})

  # The kernels come first, so that the linker keeps their instrumented copies of inline functions.
  add_executable(hopvec_${name}_cases $<TARGET_OBJECTS:hopvec_${name}_kernels> ${arg_CHECKER})
  target_link_libraries(hopvec_${name}_cases PRIVATE hopvec_simt hopvec_simt_tests hopvec_cases)
  target_compile_options(hopvec_${name}_cases PRIVATE -O2)
  gtest_discover_tests(hopvec_${name}_cases TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS emulated ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

hopvec_add_emulated_cases(emulated CHECKER address_checker.cpp
  FLAGS -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all
        -fno-sanitize-address-use-after-scope)
target_link_options(hopvec_emulated_cases PRIVATE -fsanitize=address,undefined)

# Without -fno-tree-sra, the hooks would see a float4 as four floats.
hopvec_add_emulated_cases(race CHECKER race_checker.cpp sectors.cpp
  FLAGS -fsanitize=thread -fno-tree-sra --param=tsan-instrument-func-entry-exit=0)
