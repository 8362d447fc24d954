// The whole of the main job, from the bytes of a file to its findings.
#pragma once

#include <memory>
#include <string>

#include "base/inputs.h"
#include "binary/load.h"
#include "prove/proofs.h"

namespace malrefine::prove {

struct Analysis {
  Content content;
  std::unique_ptr<const Image> image;
  x86::Program program;
  Proofs proofs;

  // What limits the result: that the file looks packed, or that its headers are odd.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

enum class Depth : std::uint8_t {
  code,  // leaves `proofs` empty
  proofs,
};

[[nodiscard]] Result<Analysis> analyse(Content content, const LoadOptions& options,
                                       Depth depth = Depth::proofs);

}  // namespace malrefine::prove
