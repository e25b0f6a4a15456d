# A project of its own, as libFuzzer needs Clang. scripts/fuzz builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(hopvec_fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
get_filename_component(root ../.. ABSOLUTE)
find_package(fmt REQUIRED)

add_compile_options(-O1 -gline-tables-only -ffunction-sections -D_GLIBCXX_ASSERTIONS
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined LINKER:--gc-sections)

# As much of the library as the readers call. It is not instrumented, so that the linker can drop
# the parts that need a back end.
add_library(hopvec_internal INTERFACE)
target_include_directories(hopvec_internal INTERFACE ${root} ${root}/include)
add_library(hopvec_core STATIC ${root}/host/graph/csr.cpp ${root}/host/graph/graph.cpp
                          ${root}/host/runtime/output_file.cpp ${root}/host/runtime/pieces.cpp)
target_link_libraries(hopvec_core PUBLIC hopvec_internal fmt::fmt)
target_compile_options(hopvec_core PRIVATE -fno-sanitize=all -fvisibility=hidden)
add_subdirectory(${root}/host/io io)

add_executable(fuzz_readers readers.cpp)
target_link_libraries(fuzz_readers PRIVATE hopvec_io)
