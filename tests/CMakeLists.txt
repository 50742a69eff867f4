# Each behaviour test is written once, and runs on the CPU and on the GPU. Those under gpu/ need CUDA.

find_package(Catch2 2 REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
add_executable(sift_tests ${sources})
target_include_directories(sift_tests PRIVATE .)
target_link_libraries(sift_tests PRIVATE cudasift::cudasift Catch2::Catch2 Threads::Threads)
target_compile_options(sift_tests PRIVATE -O1)
if(CUDASIFT_WITH_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS gpu/*.cpp)
  target_sources(sift_tests PRIVATE ${sources})
  target_link_libraries(sift_tests PRIVATE CUDA::cudart_static)
endif()

# A test that needs a GPU ends with 77 where there is none.
function(add_gpu_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu ENVIRONMENT CUDASIFT_TEST_DEVICE=gpu)
endfunction()

add_test(NAME cpu COMMAND sift_tests ~[gpu]~[large])
add_test(NAME cpu_large COMMAND sift_tests [large]~[gpu])
add_gpu_test(gpu sift_tests)
add_gpu_test(gpu_small_tiles sift_tests ~[large])
set_property(TEST gpu_small_tiles APPEND PROPERTY ENVIRONMENT CUDASIFT_SMALL_TILES=1)
