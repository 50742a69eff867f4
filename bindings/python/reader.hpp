// The collection library's image reader, on cudasift._reader.
#pragma once

#include "cudasift/photo_reader.hpp"

namespace cudasift::python {

// Call it with the GIL. It raises ImportError without the extra `photos`. The reader takes the GIL for
// itself, on any thread, so whoever waits for such a thread must release it.
collection::PhotoReader WheelReader();

}  // namespace cudasift::python
