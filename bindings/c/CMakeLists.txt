# The C API is part of libcudasift, and uses only its public headers.
target_sources(cudasift PRIVATE basics.cpp extraction.cpp matching.cpp)
