# libcudasift.

file(GLOB sources CONFIGURE_DEPENDS host/*.cpp cpu/*.cpp)
if(CUDASIFT_WITH_CUDA)
  list(FILTER sources EXCLUDE REGEX "no_gpu\\.cpp$")
  file(GLOB gpu_sources CONFIGURE_DEPENDS host/gpu/*.cpp device/*.cu)
endif()

add_library(cudasift SHARED ${sources} ${gpu_sources})
add_library(cudasift::cudasift ALIAS cudasift)
target_include_directories(cudasift PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_compile_features(cudasift PUBLIC cxx_std_17)
target_compile_options(cudasift PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--ftz=true>")

find_package(Threads REQUIRED)
target_link_libraries(cudasift PRIVATE Threads::Threads)
if(CUDASIFT_WITH_CUDA)
  target_link_libraries(cudasift PRIVATE CUDA::cudart_static)
endif()
