#include "audit/probing.h"

#include <ranges>

#include "audit/flips.h"
#include "base/parallel.h"

namespace malrefine::audit {
namespace {

using perturb::Probe;

Change change_of(const Lens& lens, Probe probe, double t) {
  const auto apply = [&lens, probe, t](const Batch& clean) {
    std::vector<Dose> doses;
    doses.reserve(clean.rows.size());
    for (std::size_t place = 0; place < clean.rows.size(); ++place) doses.emplace_back(place, t);
    return lens.perturbed(clean, probe, doses);
  };
  return {.apply = apply,
          .only_malicious = !perturb::Probes::acts_on(probe, false),
          .left_out = t == 1 ? &lens.fitted().left_out.at(probe) : nullptr};
}

// The record at full intensity, which also lists those at every intensity.
Json series(std::span<const double> intensities, std::span<const Movement> movements,
            const std::function<Json(const Movement&)>& record_of) {
  std::vector<Json> records(movements.size());
  parallel_each(records.size(), 1, [&](std::size_t i) { records[i] = record_of(movements[i]); });
  Json result = records.back();
  for (const auto& [record, t] : std::views::zip(records, intensities)) record["t"] = t;
  result["intensities"] = std::move(records);
  return result;
}

}  // namespace

void measure_probes(const Lens& lens, const Neighbourhood& neighbourhood, const Cohort& holdout,
                    std::span<const double> intensities, Json& results) {
  const std::vector probes = lens.fitted().usable_probes();
  std::vector<Change> changes;
  for (const Probe probe : probes)
    for (const double t : intensities) changes.push_back(change_of(lens, probe, t));
  const auto all = measure(lens, neighbourhood, holdout.samples, holdout.rows, changes);

  for (const auto& [index, probe] : std::views::enumerate(probes)) {
    const std::string_view name = name_of(probe);
    const auto movements = std::span(all).subspan(index * intensities.size(), intensities.size());
    const Movement& strongest = movements.back();
    for (std::size_t detector = 0; detector < lens.detectors(); ++detector) {
      Json& slot = slot_of(results, detector);
      if (index == 0) slot["holdout"] = unchanged(holdout, strongest.steps, detector);
      Json& record = slot["probes"][name] = series(intensities, movements, [&](const Movement& m) {
        return response(holdout, m, detector, neighbourhood);
      });
      if (detector == vae_mandelbrot_flow || detector == flow_only)
        record["left_out"] = verdicts(holdout, strongest.left_out, detector);
    }
    Json& record = results["diagnostics"][name] =
        series(intensities, movements, [](const Movement& m) { return diagnostics(m.steps); });
    record["left_out"]["shifts"] = diagnostics(strongest.left_out).at("shifts");
    record["flip_prediction"] = flip_predictions(lens, strongest.steps);
  }
  Json& skipped = results["skipped_probes"] = Json::object();
  for (const Probe probe : perturb::all_probes)
    if (const auto why = lens.fitted().probes.why_not(probe); !why.empty())
      skipped[name_of(probe)] = why;
}

}  // namespace malrefine::audit
