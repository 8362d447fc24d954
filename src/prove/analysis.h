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
  std::string sha256;  // of the file

  // What limits the result: that the file looks packed, or that its headers are odd.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

// What to work out besides the code. The rest of the analysis is left empty.
struct Wanted {
  bool proofs = true;
  bool sha256 = false;
};

[[nodiscard]] Result<Analysis> analyse(Content content, const LoadOptions& options,
                                       Wanted wanted = {});

}  // namespace malrefine::prove
