#include "audit/audit.h"

#include <filesystem>
#include <ranges>

#include "audit/clean.h"
#include "audit/fragility.h"
#include "audit/pairing.h"
#include "audit/preparation.h"
#include "audit/probing.h"
#include "audit/release.h"
#include "audit/stages.h"
#include "base/json.h"
#include "base/sha256.h"
#include "report/page.h"

namespace malrefine::audit {
namespace {

using Tables = std::map<std::string, std::vector<table::Column>>;

std::string features_of(const Description& description) {
  const auto version = description.header.version;
  if (version) return std::format("ember-v{}", std::to_underlying(*version));
  return description.is_ngrams() ? "opcode-ngrams" : "table";
}

Json heading(const Samples& samples, const Lens& lens, const Settings& settings) {
  const Description& description = lens.fitted().description;
  std::vector<std::uint64_t> held;
  for (const std::size_t row : samples.rows_in(Part::holdout, 0)) held.push_back(samples.keys[row]);
  Json data{{"features", features_of(description)},
            {"columns", description.width()},
            {"samples", samples.keys.size()},
            {"positive", std::ranges::count(samples.truth, 1)},
            {"digest", sha256(std::as_bytes(std::span(held)))}};
  for (const auto [part, name] : std::views::enumerate(part_names))
    data[name] = std::ranges::count(samples.parts, static_cast<Part>(part));

  const auto& [gaussian, dropout, injection, centroid, histogram] = lens.fitted().probes.sizes();
  return {{"schema", results_schema},
          {"kind", "audit"},
          {"positive", json_name(description.classes.name)},
          {"detector", space_names[lens.subject()]},
          {"data", std::move(data)},
          {"settings",
           {{"seed", description.seed},
            {"fitted_earlier", !settings.fitted.empty()},
            {"threshold", settings.threshold},
            {"intensities", settings.intensities},
            {"probes",
             {{"gaussian", gaussian},
              {"dropout", dropout},
              {"injection", injection},
              {"centroid", centroid},
              {"histogram", histogram}}}}},
          {"training", training_record(lens.fitted())}};
}

// A sample without a label gets the probes that suit its verdict.
void judge_unlabelled(const Lens& lens, Samples& samples) {
  std::vector<std::size_t> rows;
  for (const auto [row, truth] : std::views::enumerate(samples.truth))
    if (truth == table::unlabelled) rows.push_back(row);
  std::vector flags = samples.is_malicious;
  each_kind(lens, samples, rows, "verdicts", [&](const Batch& batch, bool, auto) {
    for (const auto [row, margin] : std::views::zip(batch.rows, lens.subject_margins(batch)))
      flags[row] = margin >= 0 ? 1 : 0;
  });
  samples.is_malicious = std::move(flags);
}

Json measure_all(const Lens& lens, Prepared& prepared, const Settings& settings, Tables& tables) {
  const auto stage = [&](const char* name, const auto& work) {
    const Stopwatch stopwatch;
    work();
    tell_time(settings.listener, name, stopwatch);
  };
  Samples& samples = prepared.data.samples;
  judge_unlabelled(lens, samples);
  const std::uint64_t seed = prepared.data.description.seed;
  const std::vector holdout = samples.rows_in(Part::holdout, seed);
  const std::vector test = settings.fitted.empty() ? samples.rows_in(Part::test, seed) : holdout;
  const Neighbourhood neighbourhood(lens);

  Json results = heading(samples, lens, settings);
  stage("clean", [&] { measure_clean(lens, {samples, test}, results); });
  stage("probes", [&] {
    measure_probes(lens, neighbourhood, {samples, holdout}, settings.intensities, results);
  });
  stage("fragility", [&] {
    tables["samples"] = measure_fragility(lens, samples, settings.intensities, results);
  });
  const auto add_pairs = [&](const char* name, const Pairs& pairs) {
    tables[name] = measure_pairs(lens, neighbourhood, pairs, results[name]);
  };
  if (prepared.pairs) stage("pairs", [&] { add_pairs("pairs", *prepared.pairs); });
  if (!prepared.refiner) return results;
  stage("junk", [&] {
    const auto pairs = junk_pairs(prepared.data, settings.opcodes.junk, *prepared.refiner);
    if (pairs) add_pairs("junk", *pairs);
    if (!pairs) results["skipped_probes"]["junk"] = pairs.error().cause;
  });
  return results;
}

// results.json comes last, so that it is never newer than the tables beside it.
Result<> save_results(const Json& results, const Tables& tables, const std::string& folder) {
  const auto earlier = read_baseline(folder);
  for (const char* name : {"pairs", "junk"}) {  // its tables would pass for those of this run
    if (!earlier || !earlier->contains(name) || tables.contains(name)) continue;
    for (std::error_code unknown; const char* ending : {"csv", "parquet"})
      std::filesystem::remove(std::format("{}/{}.{}", folder, name, ending), unknown);
  }
  for (const auto& [name, columns] : tables) {
    const std::string stem = std::format("{}/{}", folder, name);
    if (auto saved = write_csv(stem + ".csv", columns); !saved) return saved;
    if (auto saved = write_parquet(stem + ".parquet", columns); !saved) return saved;
  }
  return report::save_with_page(results.dump() + '\n', folder);
}

}  // namespace

Outcome<Json> run(Settings settings) {
  std::vector<double>& intensities = settings.intensities;
  intensities.push_back(1);
  std::ranges::sort(intensities);
  intensities.erase(std::ranges::unique(intensities).begin(), intensities.end());

  const Stopwatch stopwatch;
  auto prepared = prepare(settings);
  if (!prepared) return std::unexpected(prepared.error());
  tell_time(settings.listener, "reading", stopwatch);
  const auto fitted = prepared->fitted
                          ? std::move(*prepared->fitted)
                          : fit(prepared->data.samples, prepared->data.description, settings);
  if (!fitted) return blame(settings.data.front(), fitted);

  const Lens lens(*fitted, prepared->own_model);
  Tables tables;
  Json results = measure_all(lens, *prepared, settings, tables);
  if (const auto scored = lens.finish(); !scored) return blame(settings.model, scored);
  if (!prepared->baseline.is_null()) results["baseline"] = compare(results, prepared->baseline);
  if (settings.fail_under) results["gate"] = gate(results, *settings.fail_under);
  if (const auto saved = save_results(results, tables, settings.output); !saved)
    return blame(settings.output, saved);
  return results;
}

}  // namespace malrefine::audit
