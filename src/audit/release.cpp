#include "audit/release.h"

#include <filesystem>
#include <format>

#include "audit/audit.h"
#include "base/inputs.h"

namespace malrefine::audit {
namespace {

// The baseline may hold anything, so nothing is assumed to be there.
const Json* find(const Json& json, const std::string& path) {
  const Json::json_pointer pointer(path);
  return json.contains(pointer) ? &json.at(pointer) : nullptr;
}

std::optional<double> number_at(const Json& json, const std::string& path) {
  const Json* found = find(json, path);
  return found != nullptr && found->is_number() ? std::optional(found->get<double>())
                                                : std::nullopt;
}

struct Condition {
  std::string name, path;
};

// Where a detector was measured. `detector` is the path of its records.
std::vector<Condition> conditions(const Json& results, const std::string& detector) {
  std::vector<Condition> all{{"clean", detector + "/clean"}};
  for (const auto& [probe, record] : find(results, detector + "/probes")->items())
    all.emplace_back(probe, std::format("{}/probes/{}", detector, probe));
  for (const std::string kind : {"pairs", "junk"})
    all.emplace_back(kind, std::format("/{}/perturbed{}", kind, detector));
  return all;
}

std::vector<Condition> detectors(const Json& results) {
  std::vector<Condition> all;
  if (results.contains("model")) all.emplace_back("model", "/model");
  for (const auto& [name, record] : results.at("representations").items())
    all.emplace_back(name, "/representations/" + name);
  return all;
}

Json against_baseline(const Json& results, const Json& baseline, const std::string& path,
                      bool more_is_better) {
  const auto figures = [&](const Json& json) {
    std::vector<double> found;
    for (const char* part : {"", "_interval/0", "_interval/1"})
      if (const auto number = number_at(json, path + part)) found.push_back(*number);
    return found;
  };
  const auto now = figures(results), then = figures(baseline);
  if (now.size() + then.size() < 6) return nullptr;
  const bool rose = now[1] > then[2], fell = now[2] < then[1];
  const char* direction = rose == more_is_better ? "better" : "worse";
  return {{"before", then[0]}, {"now", now[0]}, {"change", rose || fell ? direction : "same"}};
}

}  // namespace

Json gate(const Json& results, double least) {
  const auto [detector, path] = detectors(results).front();
  Json record{{"detector", detector}, {"fail_under", least}, {"passed", false}};
  for (const auto& [name, place] : conditions(results, path)) {
    const auto f1 = number_at(results, place + "/f1");
    if (!f1 || *f1 >= record.value("f1", 2.0)) continue;
    record.update({{"f1", *f1}, {"worst", name}, {"passed", *f1 >= least}});
  }
  return record;
}

Result<Json> read_baseline(const std::string& path) {
  constexpr int max_depth = 32;
  std::error_code unknown;
  const auto content =
      read_file(std::filesystem::is_directory(path, unknown) ? path + "/results.json" : path);
  if (!content) {
    return fail("its results: " + content.error().cause, "name the folder of an earlier audit");
  }
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < max_depth; };
  Json baseline = Json::parse(as_text(content->bytes), is_shallow, false);
  if (const Json* kind = find(baseline, "/kind"); kind == nullptr || *kind != "audit")
    return fail("these are not the results of an audit", "name the folder of an earlier one");
  if (number_at(baseline, "/schema") != results_schema)
    return fail(std::format("the results are not of version {}", results_schema),
                "upgrade malrefine");
  return baseline;
}

Json compare(const Json& results, const Json& baseline) {
  const auto is_same = [&](const std::string& path) {
    const Json* earlier = find(baseline, path);
    return earlier != nullptr && *earlier == *find(results, path);
  };
  Json record{{"same_samples", is_same("/data/digest")},
              {"same_probes", is_same("/settings/probes")},
              {"figures", Json::array()}};
  for (const auto& [detector, path] : detectors(results)) {
    for (const auto& [condition, place] : conditions(results, path)) {
      for (const std::string figure : {"auc", "f1", "flip_rate"}) {
        const Json change = against_baseline(results, baseline, std::format("{}/{}", place, figure),
                                             figure != "flip_rate");
        if (change.is_null()) continue;
        Json entry{{"detector", detector}, {"condition", condition}, {"figure", figure}};
        entry.update(change);
        record["figures"].push_back(std::move(entry));
      }
    }
  }
  return record;
}

}  // namespace malrefine::audit
