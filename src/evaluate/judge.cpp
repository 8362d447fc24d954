#include "evaluate/judge.h"

#include <ranges>

#include "base/host.h"
#include "base/parallel.h"
#include "base/sha256.h"

namespace malrefine::evaluate {

std::vector<Sample> defend(std::vector<perturb::Perturbed> inputs, const Defences& defences,
                           Random random) {
  std::vector<Sample> samples(inputs.size());
  parallel_each(inputs.size(), 1, [&](std::size_t i) {
    stop_if_asked();
    samples[i].removals = defences.apply(inputs[i], random.fork(i));
    samples[i].input = std::move(inputs[i]);
  });
  return samples;
}

Result<detect::Logits> Judge::logits(std::span<const Sample* const> samples,
                                     std::span<const std::string> defences) {
  constexpr std::size_t streams_per_call = 2048;
  detect::Logits result;
  for (const auto some : samples | std::views::chunk(1 + (streams_per_call / defences.size()))) {
    stop_if_asked();
    std::vector<stream::Stream> streams(some.size() * defences.size());
    std::vector<std::string> keys(streams.size());
    parallel_each(streams.size(), 16, [&](std::size_t i) {
      const Sample& sample = *some[static_cast<std::ptrdiff_t>(i / defences.size())];
      streams[i] = without(sample.input.stream, sample.removals.at(defences[i % defences.size()]));
      keys[i] = sha256(std::as_bytes(std::span(streams[i].tokens))) +
                sha256(as_bytes(code_bytes(streams[i], SIZE_MAX))) + streams[i].id;
    });
    std::vector<stream::Stream> unseen;
    std::vector<std::vector<double>*> places;
    for (const auto& [stream, key] : std::views::zip(streams, keys)) {
      const auto [place, is_new] = known_.try_emplace(key);
      if (!is_new) continue;
      unseen.push_back(std::move(stream));
      places.push_back(&place->second);
    }
    const auto fresh = unseen.empty() ? detect::Logits{} : detector_->logits(unseen);
    if (!fresh) return fail(fresh);
    for (const auto& [place, logits] : std::views::zip(places, *fresh)) *place = logits;
    for (const std::string& key : keys) result.push_back(known_.at(key));
  }
  return result;
}

}  // namespace malrefine::evaluate
