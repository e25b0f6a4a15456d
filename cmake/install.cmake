# The installed prefix names nothing outside itself but the CUDA toolkit, so it can be moved.
include(CMakePackageConfigHelpers)

if(HOPVEC_WITH_CUDA AND HOPVEC_WHEEL)
  # NVIDIA's own wheels lie beside this one.
  set_target_properties(hopvec_cuda PROPERTIES
    INSTALL_RPATH "$ORIGIN;$ORIGIN/../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib")
elseif(HOPVEC_WITH_CUDA)
  set_target_properties(hopvec_cuda PROPERTIES INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
if(HOPVEC_WITH_NCCL)
  set_target_properties(hopvec_nccl PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME hopvec)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hopvec)
install(TARGETS hopvec hopvec_c EXPORT hopvec)
install(TARGETS hopvec_cli ${hopvec_plugins} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/hopvec TYPE INCLUDE)
install(EXPORT hopvec NAMESPACE hopvec:: FILE hopvec-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(hopvec-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/hopvec-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library hopvec hopvec_c)
  configure_file(cmake/hopvec.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The hopvec maintainers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  # Not dpkg-shlibdeps, which would make CUDA and MPI required: only the plug-ins need them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libc6, libcsv3, libfmt9, libgomp1, libhwy1, liblbfgs0, libopenblas0-openmp, libstdc++6, \
libzip4, zlib1g")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
  include(CPack)
endif()
