# libcudasift_collection, on the core's public headers alone. Only photo/codecs uses image libraries.

find_package(Threads REQUIRED)
find_package(SQLite3 3.16 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "/codecs/")
add_library(collection_parts STATIC ${sources})
target_include_directories(collection_parts PUBLIC ..)
target_include_directories(collection_parts SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(collection_parts PUBLIC cudasift::cudasift Threads::Threads PRIVATE SQLite::SQLite3)

if(CUDASIFT_BUILD_PROGRAMS)
  add_subdirectory(photo/codecs)
endif()
