// The function table (pclntab) that Go's runtime needs, and that stripping therefore leaves.
#pragma once

#include "binary/builder.h"

namespace malrefine {

// Adds the functions, their names, and where each resumes after a recovered panic. Knows the
// layouts of Go 1.16 to 1.26, and does nothing for other files.
void read_go_functions(ImageBuilder& image);

}  // namespace malrefine
