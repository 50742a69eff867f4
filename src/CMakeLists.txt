# libcudasift. What lies under device/ or a folder named gpu/ needs CUDA; each no_gpu.cpp stands in without it.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)
if(CUDASIFT_WITH_CUDA)
  list(FILTER sources EXCLUDE REGEX "/no_gpu\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "^device/|/gpu/")
endif()
list(PREPEND sources correspondence/cpu_runner.cpp geometry/cpu_ransac.cpp) # the slowest start first
list(REMOVE_DUPLICATES sources)

add_library(cudasift ${sources})
add_library(cudasift::cudasift ALIAS cudasift)
set_target_properties(cudasift PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT WIN32) # a DLL exports only what is marked
  set_target_properties(cudasift PROPERTIES DEFINE_SYMBOL "") # a static library's objects are then the same
  target_link_options(cudasift PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

target_include_directories(cudasift PRIVATE . PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Programs written for CudaSift include its three headers without a folder.
target_include_directories(cudasift INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/cudasift/classic>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/cudasift/classic>)
target_compile_features(cudasift PUBLIC cxx_std_17)
target_compile_options(cudasift PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--ftz=true>")
set(hot "cpu|range") # the files that loop over pixels or matches
# Two of CudaSift's files are one text, compiled twice. A program may bring its own ImproveHomography.
# Windows' macros must stay in system.cpp.
cudasift_unite(cudasift "${hot}|/(classic/[a-z_]+|system)\\.cpp$")
if(NOT CUDASIFT_CPU_DISPATCH)
  target_compile_definitions(cudasift PRIVATE CUDASIFT_NO_DISPATCH)
endif()
if(CUDASIFT_SANITIZE)
  target_compile_definitions(cudasift PRIVATE CUDASIFT_SANITIZED)
  # RANSAC and the range would not win back the time of -O2. UBSan's checks of pointers would take as long as all
  # the rest, and a bad access is still AddressSanitizer's to find.
  list(FILTER sources INCLUDE REGEX ${hot})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O1;-fno-sanitize=null,object-size,pointer-overflow")
  list(FILTER sources INCLUDE REGEX "^cpu/|^correspondence/")
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -O2)
endif()
if(CUDASIFT_STANDARD_CXX)
  target_compile_definitions(cudasift PRIVATE CUDASIFT_STANDARD_CXX)
  target_compile_options(cudasift PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-pedantic-errors>)
endif()

target_link_libraries(cudasift PRIVATE Threads::Threads)
if(CUDASIFT_WITH_CUDA)
  target_link_libraries(cudasift PRIVATE CUDA::cudart_static)

  # Hopper's machine code is built as sm_90a, which has wgmma. Its PTX stays plain, so later GPUs can run it.
  set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  list(TRANSFORM architectures REPLACE "^90$" "90-real;90-virtual")
  list(TRANSFORM architectures REPLACE "^90-real$" "90a-real")
  set_target_properties(cudasift PROPERTIES CUDA_ARCHITECTURES "${architectures}")
endif()
