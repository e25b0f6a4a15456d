# Joins the files of one folder, a few at a time so that many cores still have work. A test checks
# that no two files of a folder in host/ have a private name in common.
foreach(library core io analysis jobs settings check)
  set(target hopvec_${library})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    string(REGEX REPLACE ".*/host/([a-z]+)/.*" "\\1" folder ${source})
    list(APPEND unity_${folder} ${source})
    list(LENGTH unity_${folder} count)
    math(EXPR batch "(${count} - 1) / 12")
    set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                PROPERTIES UNITY_GROUP ${folder}${batch})
  endforeach()
endforeach()
