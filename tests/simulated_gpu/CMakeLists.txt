# The host's side of the GPU back end, linked to a simulation in place of CUDA. It needs only CUDA's headers.

set(host device system table validate gpu/capture gpu/query gpu/resources gpu/signature_store gpu/slices gpu/table)
list(TRANSFORM host REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/host/\\0.cpp")
add_executable(simulated_gpu_test simulated_gpu_test.cpp simulation.cpp ${host}
  ${PROJECT_SOURCE_DIR}/tools/collection/devices.cpp)
target_include_directories(simulated_gpu_test
  PRIVATE .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tools)
target_include_directories(simulated_gpu_test SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_features(simulated_gpu_test PRIVATE cxx_std_17)
target_link_libraries(simulated_gpu_test PRIVATE Catch2::Catch2WithMain)
add_test(NAME cpu_simulated_gpu COMMAND simulated_gpu_test)
