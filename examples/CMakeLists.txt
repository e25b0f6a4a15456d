# This folder also builds on its own, against an installed hopvec:
#   cmake -S examples -B examples-build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(hopvec_examples C CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(hopvec 0.1 REQUIRED)
endif()

foreach(name aggregate own_method)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE hopvec::hopvec)
endforeach()

add_executable(embed_unseen embed_unseen.c)
target_link_libraries(embed_unseen PRIVATE hopvec::hopvec_c)

set_target_properties(aggregate own_method embed_unseen PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
