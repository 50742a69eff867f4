# What `cmake --install` and CPack give. All of it can be moved to another prefix.

include(CMakePackageConfigHelpers)

install(TARGETS cudasift EXPORT cudasift)
if(TARGET cudasift_collection)
  install(TARGETS cudasift_collection EXPORT cudasift)
endif()
install(DIRECTORY include/cudasift TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cudasift)
install(EXPORT cudasift NAMESPACE cudasift:: FILE cudasift-targets.cmake DESTINATION ${package_folder})
configure_file(cmake/cudasift-config.cmake.in cudasift-config.cmake @ONLY)
write_basic_package_version_file(own-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/cudasift-config.cmake ${PROJECT_BINARY_DIR}/own-version.cmake
              cmake/cudasift-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
if(NOT BUILD_SHARED_LIBS)
  set(pc_needs "-lstdc++ -lm -pthread")
  if(CUDASIFT_WITH_CUDA)
    string(APPEND pc_needs " -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt")
  endif()
endif()
configure_file(cmake/cudasift.pc.in cudasift.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cudasift.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The cudasift maintainers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
