#define MANAGEDMEM
#include "host/classic/sift_data.inc"
