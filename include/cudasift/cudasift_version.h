/* The library's version, and the mark on what it exports. Valid C99 and C++. */
#ifndef CUDASIFT_VERSION_H
#define CUDASIFT_VERSION_H

#define CUDASIFT_VERSION_MAJOR 1
#define CUDASIFT_VERSION_MINOR 0
#define CUDASIFT_VERSION_PATCH 0

#if defined(__GNUC__)
#define CUDASIFT_API __attribute__((visibility("default")))
#else
#define CUDASIFT_API
#endif

#endif
