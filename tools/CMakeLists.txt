# The tools, on the core's public headers. The wheel goes without photo/codecs, which has the large image libraries.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} collection/*.cpp photo/*.cpp)
list(FILTER sources EXCLUDE REGEX "/codecs/")

# From one file to its pixels, which is all that sift_match needs.
set(photo_sources ${sources})
list(FILTER photo_sources INCLUDE REGEX "^photo/|^collection/files\\.cpp$")
list(FILTER photo_sources EXCLUDE REGEX "/(extraction|frame_choice|inputs|shown_frame|video|view_change)\\.cpp$")
add_library(photo_parts STATIC ${photo_sources})
target_include_directories(photo_parts PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(photo_parts PUBLIC cudasift::cudasift PRIVATE EXPAT::EXPAT JPEG::JPEG ZLIB::ZLIB)

list(REMOVE_ITEM sources ${photo_sources})
add_library(collection_parts STATIC ${sources})
target_include_directories(collection_parts SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})
target_link_libraries(collection_parts PUBLIC photo_parts Threads::Threads PRIVATE SQLite::SQLite3 ${UTF8PROC_LIBRARY})

set(exported collection/collection.cpp collection/colmap_features.cpp photo/read_photo.cpp)
list(JOIN exported | apart) # the shared library has its own copy of each
cudasift_unite(photo_parts ${apart})
cudasift_unite(collection_parts ${apart})

if(CUDASIFT_WITH_TOOLS)
  add_subdirectory(photo/codecs)

  # What users link. It exports what the public headers declare; the project's own targets link the parts.
  add_library(cudasift_collection SHARED ${exported} photo/codecs/reader.cpp)
  add_library(cudasift::collection ALIAS cudasift_collection)
  set_target_properties(cudasift_collection PROPERTIES
    EXPORT_NAME collection VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_link_libraries(cudasift_collection PUBLIC cudasift::cudasift PRIVATE collection_parts cudasift_codecs)
  target_link_options(cudasift_collection PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
  target_compile_definitions(cudasift_collection PRIVATE $<TARGET_PROPERTY:cudasift_codecs,COMPILE_DEFINITIONS>)
endif()

add_subdirectory(programs)
