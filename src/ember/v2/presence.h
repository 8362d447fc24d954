// The five `has_` flags of version 2. Each says whether the reference got through a table without
// an error, which is not the same as whether the file has one.
#pragma once

#include "ember/record.h"
#include "ember/v2/image.h"

namespace malrefine::ember::v2 {

void read_presence(const Image& image, General& general);

}  // namespace malrefine::ember::v2
