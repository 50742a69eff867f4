cmake_minimum_required(VERSION 3.22)
project(cudasift VERSION 1.0.0 DESCRIPTION "SIFT features on the GPU" LANGUAGES C CXX)

option(CUDASIFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Compilers.cmake)
add_subdirectory(src)
if(CUDASIFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
