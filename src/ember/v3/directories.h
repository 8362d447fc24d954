// The readers of the data directories. Those named `check_` give the record nothing but warnings.
#pragma once

#include <vector>

#include "ember/record.h"
#include "ember/v3/image.h"

namespace malrefine::ember::v3 {

[[nodiscard]] std::vector<Library> read_imports(Image& image, pe::Directory directory);
void check_delay_imports(Image& image, pe::Directory directory);
void check_bound_imports(Image& image, pe::Directory directory);

[[nodiscard]] Texts read_exports(Image& image, pe::Directory directory);

void check_resources(Image& image, pe::Directory directory);

[[nodiscard]] bool has_relocations(Image& image, pe::Directory directory);
[[nodiscard]] bool has_dynamic_relocations(Image& image, pe::Directory load_config);

void check_debug_entries(Image& image, pe::Directory directory);
void check_tls(Image& image, pe::Directory directory);
void check_unwind_data(Image& image, pe::Directory directory);

// Nothing is verified cryptographically.
[[nodiscard]] Authenticode read_authenticode(Image& image);

}  // namespace malrefine::ember::v3
