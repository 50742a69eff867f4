include("${CMAKE_CURRENT_LIST_DIR}/own-version.cmake")

# Under the name CudaSift, a version is one of that interface, of which this library has the third.
if(PACKAGE_FIND_NAME STREQUAL "CudaSift" AND PACKAGE_FIND_VERSION_MAJOR LESS_EQUAL 3)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
