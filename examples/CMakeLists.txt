file(GLOB example_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  add_executable(hopvec_example_${name} ${source})
  target_link_libraries(hopvec_example_${name} PRIVATE hopvec::hopvec)
  add_test(NAME example.${name} COMMAND hopvec_example_${name})
  set_tests_properties(example.${name} PROPERTIES LABELS examples
                                                  ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()
set_tests_properties(example.aggregate PROPERTIES PASS_REGULAR_EXPRESSION "^2 2.5 2\n$")
set_tests_properties(example.own_method PROPERTIES
                     PASS_REGULAR_EXPRESSION "^nodes 0 and 7 are 7.0 apart\n$")
