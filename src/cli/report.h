// What `report` and `scan --report` share.
#pragma once

#include <span>

#include "cli/batch.h"

namespace malrefine::cli {

// Throws CLI::ValidationError if `output` is one of the files that the inputs stand for.
void protect_inputs(std::span<const std::string> inputs, const char* option,
                    const std::string& output);

// `source` is blamed for results that cannot be drawn. An `output` of `-` is stdout.
[[nodiscard]] Status write_page(std::string_view source, std::string_view results,
                                const std::string& output);

}  // namespace malrefine::cli
