/* What the C tests share. CUDASIFT_TEST_DEVICE and CUDASIFT_REQUIRE_GPU work as for the others. */
#ifndef CUDASIFT_TESTS_HARNESS_H
#define CUDASIFT_TESTS_HARNESS_H

#include <cudasift/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(claim) Check(claim, #claim, __LINE__)
#define OK(call) CHECK((call) == CUDASIFT_OK)
#define SIZED(type, name) type name = {.size = sizeof(type)}

static void Check(int holds, const char* claim, int line) {
  if (holds) return;
  printf("line %d: %s\nthe last error: %s\n", line, claim, cudasift_last_error());
  exit(EXIT_FAILURE);
}

static int TestDevice(void) {
  const char* name = getenv("CUDASIFT_TEST_DEVICE");
  SIZED(cudasift_device_info, info);
  if (name == NULL || strcmp(name, "gpu") != 0) return CUDASIFT_DEVICE_CPU;
  if (cudasift_query_device(0, &info) == CUDASIFT_OK) return 0;
  puts(cudasift_last_error());
  exit(getenv("CUDASIFT_REQUIRE_GPU") == NULL ? 77 : EXIT_FAILURE);
}

static uint32_t Random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(state >> 33U);
}

/* Squares of 4 x 4 pixels, each of a random grey. */
static inline void PaintSquares(uint8_t* pixels, int side) {
  for (int i = 0; i < side * side; ++i) {
    pixels[i] = i / side % 4 != 0 ? pixels[i - side] : i % 4 != 0 ? pixels[i - 1] : (uint8_t)Random();
  }
}

#endif
