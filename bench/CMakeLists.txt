# The benchmarks. They make their frames as the tests do.

find_package(nlohmann_json 3.9 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/no_gpu\\.cpp$")
add_executable(sift_bench ${sources} ${PROJECT_SOURCE_DIR}/tests/support/images.cpp)
target_include_directories(sift_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sift_bench PRIVATE sift_common sift_opencv nlohmann_json::nlohmann_json)
if(CUDASIFT_WITH_CUDA)
  target_sources(sift_bench PRIVATE gpu.cu)
  target_link_libraries(sift_bench PRIVATE CUDA::cudart_static)
else()
  target_sources(sift_bench PRIVATE no_gpu.cpp)
endif()
