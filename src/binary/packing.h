// Whether a file looks packed. Proofs then cover only the stub that unpacks it, and not even that
// if it checks or rewrites itself, so the analyst has to be told. An alarm on an ordinary program
// would teach them to ignore it, so every sign used here is one that compilers do not produce.
#pragma once

#include <optional>
#include <string>

#include "binary/builder.h"

namespace malrefine {

[[nodiscard]] std::optional<std::string> why_packed(const ImageBuilder& image);

}  // namespace malrefine
