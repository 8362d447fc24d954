#include "prove/analysis.h"

#include <tbb/task_group.h>

#include <format>

#include "base/sha256.h"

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

Result<Analysis> analyse(Content content, const LoadOptions& options, Wanted wanted) {
  auto loaded = load_image(content.bytes, options);
  if (!loaded) return std::unexpected(loaded.error());
  auto image = std::make_unique<const Image>(std::move(*loaded));
  // One thread's work, which fills the time that the others would wait for it.
  std::string hash;
  tbb::task_group hashing;
  if (wanted.sha256) hashing.run([&] { hash = sha256(content.bytes); });
  auto program = x86::recover(*image);
  Proofs proofs = program && wanted.proofs ? find_junk(*program) : Proofs{};
  hashing.wait();
  if (!program) return std::unexpected(program.error());
  return Analysis{std::move(content), std::move(image), std::move(*program), std::move(proofs),
                  std::move(hash)};
}

}  // namespace malrefine::prove
