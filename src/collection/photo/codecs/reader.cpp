#include "collection/photo/codecs/reader.hpp"

namespace cudasift::collection {

PhotoReader DefaultReader() { return {}; }

}  // namespace cudasift::collection
