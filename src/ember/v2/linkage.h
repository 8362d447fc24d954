// The imports and exports of version 2.
//
// Entries may share their tables and names, so a small file can list gigabytes. Each of the two
// lists therefore ends at a size that grows with the file's, and the record is marked.
#pragma once

#include "ember/record.h"
#include "ember/v2/image.h"

namespace malrefine::ember::v2 {

// Each fills its list and its count in `general`.
void read_imports(const Image& image, Record& record);
void read_exports(const Image& image, Record& record);

}  // namespace malrefine::ember::v2
