// Measurements as the records of results.json. A figure that the samples cannot give has no key.
#pragma once

#include "audit/movement.h"
#include "metrics/average.h"
#include "metrics/interval.h"

namespace malrefine::audit {

using metrics::Json;

// Sets `key` and `key_interval`.
void put(Json& record, const std::string& key, const std::optional<metrics::Estimate>& estimate);

// The mean with its interval, and what a box plot shows.
[[nodiscard]] Json distribution(std::span<const double> values);

// Where a detector's records go: under `representations`, or under `model`.
[[nodiscard]] Json& slot_of(Json& results, std::size_t detector);

// The rows that are measured, and their labels.
struct Cohort {
  const Samples& samples;
  std::span<const std::size_t> rows;
};

enum class Curves : std::uint8_t { without, with };
[[nodiscard]] Json detection(const Cohort& cohort, std::span<const double> margins, Curves curves);

// Detection before the change.
[[nodiscard]] Json unchanged(const Cohort& cohort, std::span<const Step> steps,
                             std::size_t detector);

// Detection after the change, the flips, and for a representation its geometry.
[[nodiscard]] Json response(const Cohort& cohort, const Movement& movement, std::size_t detector,
                            const Neighbourhood& neighbourhood);
[[nodiscard]] Json verdicts(const Cohort& cohort, std::span<const Step> steps,
                            std::size_t detector);

// LED and the flow's shifts.
[[nodiscard]] Json diagnostics(std::span<const Step> steps);

// One value for each step that was changed.
[[nodiscard]] std::vector<double> of_changed(std::span<const Step> steps,
                                             const std::function<double(const Step&)>& value);

}  // namespace malrefine::audit
