# Programs that are compiled with each release's headers, and run on today's library.

file(GLOB archives CONFIGURE_DEPENDS *.tar.gz)
foreach(archive IN LISTS archives)
  string(REGEX REPLACE ".*/(.*)\\.tar\\.gz" "\\1" version ${archive})
  set(release ${CMAKE_CURRENT_BINARY_DIR}/${version})
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${release} PATTERNS include api_test.c harness.h)
  foreach(source ${release}/api_test.c sizes.c program.cpp)
    cmake_path(GET source STEM stem)
    set(name release_${version}_${stem})
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE ${release} ${release}/include) # these come before the library's own
    target_link_libraries(${name} PRIVATE cudasift::cudasift m)
    add_test(NAME cpu_${name} COMMAND ${name})
    add_gpu_test(gpu_${name} ${name})
  endforeach()
endforeach()
