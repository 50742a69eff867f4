# The image reader of the programs.

find_package(TIFF REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libexif REQUIRED IMPORTED_TARGET libexif)

# Debian ships OpenCV's CMake files only with the whole of OpenCV.
find_path(OPENCV_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv5 opencv4 REQUIRED)
add_library(sift_opencv INTERFACE)
target_include_directories(sift_opencv SYSTEM INTERFACE ${OPENCV_INCLUDE_DIR})
foreach(module core imgcodecs imgproc)
  find_library(OPENCV_${module}_LIBRARY opencv_${module} REQUIRED)
  target_link_libraries(sift_opencv INTERFACE ${OPENCV_${module}_LIBRARY})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cudasift_codecs STATIC ${sources})
target_link_libraries(cudasift_codecs PUBLIC collection_parts PRIVATE sift_opencv TIFF::TIFF PkgConfig::libexif)
target_link_libraries(collection_parts INTERFACE cudasift_codecs)
