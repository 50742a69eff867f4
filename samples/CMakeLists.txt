# The programs. Unlike the library, they use other libraries for files and flags.

find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF REQUIRED)
find_package(SQLite3 3.16 REQUIRED)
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

file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(sift_common STATIC ${sources})
target_include_directories(sift_common PUBLIC .)
target_link_libraries(sift_common
  PUBLIC cudasift::cudasift Threads::Threads
  PRIVATE sift_opencv TIFF::TIFF CLI11::CLI11 nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS colmap/*.cpp)
add_library(sift_database STATIC ${sources})
target_link_libraries(sift_database PUBLIC sift_common PRIVATE SQLite::SQLite3 PkgConfig::libexif)

foreach(program sift_colmap sift_demo sift_extract sift_match split_image)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE sift_common)
endforeach()
target_link_libraries(sift_colmap PRIVATE sift_database)
target_compile_definitions(sift_demo PRIVATE CUDASIFT_DEMO_PHOTO="${CMAKE_CURRENT_SOURCE_DIR}/data/astronaut.jpg")

add_executable(c_example c_example.c)
target_link_libraries(c_example PRIVATE cudasift::cudasift)
if(CUDASIFT_WITH_CUDA)
  add_executable(classic_stages classic_stages.cpp)
  target_link_libraries(classic_stages PRIVATE sift_common CUDA::cudart_static)
endif()

install(TARGETS sift_colmap sift_extract sift_match split_image)
