# The extension module, with the library linked in. pip builds it, through pyproject.toml.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(CUDASIFT_WITH_PYTHON_TOOLS)
  list(FILTER sources EXCLUDE REGEX "/no_collection\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/(collection|ray|reader)\\.cpp$")
endif()
nanobind_add_module(_core STABLE_ABI NOMINSIZE ${sources})
cudasift_unite(_core "^$")
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE cudasift::cudasift)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
if(CUDASIFT_WITH_PYTHON_TOOLS)
  target_link_libraries(_core PRIVATE collection_parts)
endif()
if(SKBUILD AND CUDASIFT_WITH_PYTHON_TOOLS) # elsewhere the programs are built as such
  add_subdirectory(commands)
endif()
install(TARGETS _core LIBRARY DESTINATION cudasift)
