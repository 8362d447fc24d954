// How far samples move when they are changed, by a probe or by real junk.
#pragma once

#include "audit/lens.h"

namespace malrefine::audit {

// The first five features of a flow; the paper has no shift of the sixth.
inline constexpr std::size_t flow_shifts = 5;

struct Step {
  std::array<float, spaces + 1> before{}, after{};  // margins
  std::array<float, spaces> displacement{}, cosine{};
  float led = 0;
  std::array<float, flow_shifts> shifts{};
  bool was_changed = false;  // else the change is not for this kind of sample

  [[nodiscard]] bool flips(std::size_t detector) const {
    return (before[detector] >= 0) != (after[detector] >= 0);
  }
};

struct Change {
  Lens::Change apply;
  bool only_malicious = false;
  const FlowHead* left_out = nullptr;  // if given, the steps are measured through it too
};

struct Movement {
  std::vector<Step> steps, left_out;                // one for each row
  std::array<std::vector<double>, spaces> overlap;  // for each changed row among the first 2,000
};

// The training rows in each representation.
struct Neighbourhood {
  explicit Neighbourhood(const Lens& lens);

  Points points;
  std::array<double, spaces> radius{};  // the root mean square of their distances from their mean
};

// One for each change.
[[nodiscard]] std::vector<Movement> measure(const Lens& lens, const Neighbourhood& neighbourhood,
                                            const Samples& samples,
                                            std::span<const std::size_t> rows,
                                            std::span<const Change> changes);

// Calls `visit` on all threads, with batches that are all malicious or not at all, as most probes
// are for one kind alone. `places` tells where their rows stand in `rows`.
using Visit =
    std::function<void(const Batch& batch, bool is_malicious, std::span<const std::size_t> places)>;
void each_kind(const Lens& lens, const Samples& samples, std::span<const std::size_t> rows,
               const std::string& task, const Visit& visit);

}  // namespace malrefine::audit
