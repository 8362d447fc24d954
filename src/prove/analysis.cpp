#include "prove/analysis.h"

#include <format>

namespace malrefine::prove {

std::vector<std::string> Analysis::warnings() const {
  std::vector<std::string> all = image->warnings;
  if (image->packed) {
    const auto& coverage = program.coverage;
    all.push_back(
        std::format("it looks packed ({}): {} of its {} executable bytes were reached, and no "
                    "proof covers code "
                    "that checks or rewrites itself; unpack it, or scan a memory dump with --raw",
                    *image->packed, coverage.reached, coverage.total));
  }
  return all;
}

Result<Analysis> analyse(Content content, const LoadOptions& options, Depth depth) {
  auto loaded = load_image(content.bytes, options);
  if (!loaded) return std::unexpected(loaded.error());
  auto image = std::make_unique<const Image>(std::move(*loaded));
  auto program = x86::recover(*image);
  if (!program) return std::unexpected(program.error());
  Proofs proofs = depth == Depth::proofs ? find_junk(*program) : Proofs{};
  return Analysis{std::move(content), std::move(image), std::move(*program), std::move(proofs)};
}

}  // namespace malrefine::prove
