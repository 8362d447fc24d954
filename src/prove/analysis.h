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

  // Instructions by role.
  [[nodiscard]] std::size_t count(Role role) const { return std::ranges::count(proofs.roles, role); }

  // What limits the result: that the file looks packed, or that its headers are odd.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

[[nodiscard]] Result<Analysis> analyse(Content content, const LoadOptions& options);

}  // namespace malrefine::prove
