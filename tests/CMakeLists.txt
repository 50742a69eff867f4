# Each behaviour test is written once, and runs on the CPU and on the GPU. Those under gpu/ need CUDA.

if(NOT CUDASIFT_SANITIZE)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)
endif()

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC cudasift::cudasift Catch2::Catch2 Threads::Threads)
target_compile_options(test_support PRIVATE -O1)
# Catch2's runner is large, and takes no time to run.
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
# The brute force that matching is checked against is the other way round.
set_source_files_properties(support/matching.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all")

# A test that needs a GPU ends with 77 where there is none.
function(add_gpu_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu ENVIRONMENT CUDASIFT_TEST_DEVICE=gpu)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sift_tests ${sources})
target_link_libraries(sift_tests PRIVATE test_support)
if(CUDASIFT_UNITY) # the tests' names may repeat, so they share only the headers
  target_precompile_headers(sift_tests PRIVATE <catch2/catch.hpp> <cudasift/sift.hpp> <functional> <map> <thread>)
endif()
add_test(NAME cpu COMMAND sift_tests ~[gpu]~[large]~[slow])
add_test(NAME cpu_large COMMAND sift_tests [large]~[gpu],[slow]) # too slow under sanitizers
foreach(operands floats shorts)
  add_test(NAME cpu_matching_${operands} COMMAND sift_tests [matching]~[gpu]~[large])
  set_property(TEST cpu_matching_${operands} PROPERTY ENVIRONMENT CUDASIFT_CPU_OPERANDS=${operands})
endforeach()
add_gpu_test(gpu sift_tests)
add_gpu_test(gpu_small_tiles sift_tests ~[large])
set_property(TEST gpu_small_tiles APPEND PROPERTY ENVIRONMENT CUDASIFT_SMALL_TILES=1)

foreach(name api fuzz geometry images sizes tracker)
  add_executable(c_${name}_test c/${name}_test.c)
  target_link_libraries(c_${name}_test PRIVATE cudasift::cudasift m)
  add_test(NAME cpu_c_${name} COMMAND c_${name}_test)
  add_gpu_test(gpu_c_${name} c_${name}_test)
endforeach()

if(TARGET opencv::core)
  add_executable(mat_test opencv/mat_test.cpp)
  target_link_libraries(mat_test PRIVATE test_support opencv::core)
  add_test(NAME cpu_mat COMMAND mat_test)
endif()

if(CUDASIFT_WITH_TOOLS)
  add_executable(write_behind_test tools/write_behind_test.cpp)
  target_link_libraries(write_behind_test PRIVATE test_support collection_parts)
  add_test(NAME cpu_write_behind COMMAND write_behind_test)
endif()

if(CUDASIFT_WITH_CUDA)
  add_subdirectory(simulated_gpu)
  add_library(thrust_neighbour SHARED thrust/neighbour.cu)
  file(GLOB sources CONFIGURE_DEPENDS gpu/*.cpp)
  target_sources(sift_tests PRIVATE ${sources})
  target_link_libraries(sift_tests PRIVATE CUDA::cudart_static thrust_neighbour)

  foreach(name classic_split classic_managed)
    add_executable(${name}_test classic/classic_test.cpp)
    target_link_libraries(${name}_test PRIVATE test_support CUDA::cudart_static)
    add_gpu_test(gpu_${name} ${name}_test)
  endforeach()
  target_compile_definitions(classic_managed_test PRIVATE MANAGEDMEM)
endif()
