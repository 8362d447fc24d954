#include "refiner/refine.h"

#include <format>
#include <ranges>
#include <unordered_map>

#include "refiner/lookahead.h"
#include "refiner/paper.h"
#include "refiner/shipped.h"
#include "stream/code.h"

namespace malrefine::refiner {
namespace {

// A host asks for the built-in model in call after call, so it is loaded once and lent.
class Lent final : public Refiner {
 public:
  explicit Lent(const Refiner& refiner) : refiner_(refiner) {}

  [[nodiscard]] const model::Vocabulary& vocabulary() const override {
    return refiner_.vocabulary();
  }
  [[nodiscard]] std::vector<float> probabilities(const stream::Stream& stream) const override {
    return refiner_.probabilities(stream);
  }
  [[nodiscard]] float threshold(const stream::Stream& stream) const override {
    return refiner_.threshold(stream);
  }

 private:
  const Refiner& refiner_;
};

}  // namespace

Result<std::unique_ptr<Refiner>> load_refiner(const model::ModelFile& file) {
  if (file.kind() == "lookahead") return load_lookahead(file);
  if (file.kind() == "paper") return load_paper(file);
  return fail(std::format("the model is of the kind {:?}, which is no refiner", file.kind()),
              "give a file that `train refiner` wrote");
}

Result<std::unique_ptr<Refiner>> open_refiner(const std::string& path) {
  if (!path.empty()) return model::load(path).and_then(load_refiner);
  static const auto shipped = model::parse(shipped_model()).and_then(load_refiner);
  if (!shipped) return fail(shipped);
  return std::make_unique<Lent>(**shipped);
}

stream::Mask above(std::span<const float> probabilities, float threshold) {
  stream::Mask mask(probabilities.size());
  std::ranges::transform(probabilities, mask.begin(), [&](float p) { return p > threshold; });
  return mask;
}

Result<Refined> refine(const stream::Stream& stream, const Refiner& refiner,
                       const Options& options) {
  return refiner.vocabulary().count_unknown(stream).transform([&](std::size_t unknown) {
    stream::Mask removed =
        above(refiner.probabilities(stream), options.threshold.value_or(refiner.threshold(stream)));
    const bool lost_much = 20 * std::ranges::count(removed, 1) > std::ssize(removed);
    for (const auto& [goes, instruction] : std::views::zip(removed, stream.code))
      if (instruction.is_padding) goes = options.keep_padding ? 0 : 1;
    return Refined{without(stream, removed), unknown, lost_much};
  });
}

Result<> add_likely(prove::Analysis& analysis, const Refiner& refiner) {
  const stream::Stream stream = stream::stream_of("", analysis, {.without_proved = true});
  if (stream.tokens.empty()) return {};
  if (const auto judged = refiner.vocabulary().count_unknown(stream); !judged) return fail(judged);
  std::unordered_map<std::uint64_t, float> suspects;  // by offset
  for (const auto& [instruction, p] : std::views::zip(stream.code, refiner.probabilities(stream)))
    if (p > refiner.threshold(stream)) suspects[instruction.offset] = p;

  // Neighbours make one finding, with the least of their probabilities.
  prove::Proofs& proofs = analysis.proofs;
  const std::ptrdiff_t old_count = std::ssize(proofs.findings);
  for (x86::InstructionId id = 0; id < analysis.program.instructions.size(); ++id) {
    const auto suspect = suspects.find(analysis.program.offset(id));
    if (suspect == suspects.end() || proofs.roles[id] != prove::Role::real) continue;
    if (std::ssize(proofs.findings) == old_count || proofs.members.back() + 1 != id) {
      proofs.findings.push_back({.first = static_cast<std::uint32_t>(proofs.members.size()),
                                 .kind = prove::Kind::learned,
                                 .proved = false});
    }
    prove::Finding& finding = proofs.findings.back();
    finding.probability = std::min(finding.probability, suspect->second);
    ++finding.count;
    proofs.members.push_back(id);
    proofs.roles[id] = prove::Role::likely_junk;
  }
  std::ranges::inplace_merge(proofs.findings, proofs.findings.begin() + old_count, {},
                             [&](const prove::Finding& f) { return proofs.members[f.first]; });
  return {};
}

}  // namespace malrefine::refiner
