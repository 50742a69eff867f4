# The host's side of the GPU back end, linked to a simulation in place of CUDA. It needs only CUDA's headers.

set(host device system table validate gpu/capture gpu/query gpu/resources gpu/signature_store gpu/slices gpu/table)
list(TRANSFORM host REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/host/\\0.cpp")
add_library(simulated_host OBJECT ${host} ${PROJECT_SOURCE_DIR}/tools/collection/devices.cpp)
set_target_properties(simulated_host PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # or clang-tidy reads them twice
target_include_directories(simulated_host
  PUBLIC .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tools)
target_include_directories(simulated_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_features(simulated_host PUBLIC cxx_std_17)

add_executable(simulated_gpu_test simulated_gpu_test.cpp simulation.cpp)
target_link_libraries(simulated_gpu_test PRIVATE simulated_host Catch2::Catch2WithMain)
add_test(NAME cpu_simulated_gpu COMMAND simulated_gpu_test)
