# The C API is part of libcudasift, and uses only its public headers.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(cudasift PRIVATE ${sources})
