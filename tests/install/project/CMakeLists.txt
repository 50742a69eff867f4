# A user's project. It takes cudasift from the repository FROM_GIT if that is set, and else as it is installed.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)

if(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(cudasift GIT_REPOSITORY ${FROM_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(cudasift)
else()
  find_package(cudasift 1 REQUIRED)
  find_package(CudaSift 3 REQUIRED) # as RTAB-Map asks for it
endif()

add_executable(modern ${MODERN_SOURCE})
target_link_libraries(modern PRIVATE cudasift::cudasift)
add_executable(classic classic.cpp)
target_link_libraries(classic PRIVATE cudasift)
