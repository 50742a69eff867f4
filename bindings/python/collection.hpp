// What the bindings of the collection library share.
#pragma once

#include <string>

#include "binding.hpp"
#include "cudasift/collection.hpp"

namespace cudasift::python {

// Names of files, and messages that hold them, need not be UTF-8. These convert as os.fsdecode and
// os.fsencode.
nb::str Decoded(const std::string& text);
std::string Encoded(nb::handle text_or_path);

// Keywords are the program's flags, with underscores for their dashes.
CollectionOptions OptionsFrom(const nb::dict& keywords);

// They take the GIL, call those methods of the listener, and let Ctrl-C through. It must outlive them.
CollectionCallbacks CallbacksTo(nb::handle listener);

nb::dict SummaryOf(const CollectionSummary& summary);

}  // namespace cudasift::python
