# `pip install` works with only a compiler. The package has the collection library and the programs where their
# four libraries are installed. Sets CUDASIFT_PYTHON_HAS_COLLECTION.

find_package(SQLite3 3.16 QUIET)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
find_package(CLI11 2 QUIET)
find_package(nlohmann_json 3.9 QUIET)
if(SQLite3_FOUND AND XXHASH_INCLUDE_DIR AND CLI11_FOUND AND nlohmann_json_FOUND)
  set(CUDASIFT_PYTHON_HAS_COLLECTION ON)
else()
  message(STATUS "cudasift: SQLite, xxHash, CLI11 or nlohmann-json is missing, so Python gets no collections")
endif()
