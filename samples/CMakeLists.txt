# The programs. Unlike the library, they use other libraries for files and flags.

find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)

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
  PRIVATE sift_opencv CLI11::CLI11 nlohmann_json::nlohmann_json)

foreach(program sift_demo sift_extract sift_match)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE sift_common)
endforeach()
target_compile_definitions(sift_demo PRIVATE CUDASIFT_DEMO_PHOTO="${CMAKE_CURRENT_SOURCE_DIR}/data/astronaut.jpg")

install(TARGETS sift_extract sift_match)
