#include "audit/fragility.h"

#include <format>
#include <ranges>

#include "audit/drivers.h"
#include "base/json.h"

namespace malrefine::audit {
namespace {

using perturb::Probe;

constexpr int halvings = 4;
constexpr std::size_t max_listed = 20;
constexpr double never = std::numeric_limits<double>::infinity();

struct Fragility {
  double margin = 0;
  std::array<double, perturb::all_probes.size()> least{never, never, never, never, never};
  std::vector<std::string> blocks;

  [[nodiscard]] double intensity() const { return std::ranges::min(least); }
  [[nodiscard]] bool flips() const { return intensity() != never; }
  [[nodiscard]] Probe probe() const {
    return perturb::all_probes[std::ranges::min_element(least) - least.begin()];
  }
};

std::vector<double> least_intensities(const Lens& lens, const Batch& clean, const Margins& margins,
                                      Probe probe, std::span<const double> intensities) {
  std::vector<double> holds(margins.size()), flips(margins.size(), never);
  // `dose_of` gives `never` for the rows that are not to be tried.
  const auto narrow = [&](const auto& dose_of) {
    std::vector<Dose> doses;
    for (std::size_t place = 0; place < margins.size(); ++place)
      if (const double t = dose_of(place); t != never) doses.emplace_back(place, t);
    if (doses.empty()) return;
    const Margins after = lens.subject_margins(lens.perturbed(clean, probe, doses));
    for (const auto& [dose, margin] : std::views::zip(doses, after))
      ((margin >= 0) == (margins[dose.place] >= 0) ? holds : flips)[dose.place] = dose.t;
  };
  for (const double t : intensities)
    narrow([&](std::size_t place) { return flips[place] == never ? t : never; });
  for (int round = 0; round < halvings; ++round)
    narrow([&](std::size_t place) { return (holds[place] + flips[place]) / 2; });
  return flips;
}

std::vector<Fragility> fragilities(const Lens& lens, const Samples& samples,
                                   std::span<const double> intensities) {
  std::vector<Fragility> all(samples.keys.size());
  const Drivers drivers(lens);
  const auto visit = [&](const Batch& clean, bool is_malicious, std::span<const std::size_t> rows) {
    const Margins margins = lens.subject_margins(clean);
    for (const Probe probe : lens.fitted().usable_probes()) {
      if (!perturb::Probes::acts_on(probe, is_malicious)) continue;
      const auto least = least_intensities(lens, clean, margins, probe, intensities);
      for (const auto [row, t] : std::views::zip(rows, least))
        all[row].least[std::to_underlying(probe)] = t;
    }
    for (std::size_t place = 0; place < rows.size(); ++place) {
      Fragility& sample = all[rows[place]];
      sample.margin = margins[place];
      if (!sample.flips()) continue;
      const Batch flipped =
          lens.perturbed(clean, sample.probe(), std::array{Dose{place, sample.intensity()}});
      sample.blocks = drivers.between(clean, place, flipped, 0);
    }
  };
  each_kind(lens, samples, std::vector(std::from_range, std::views::iota(0UZ, all.size())),
            "fragility", visit);
  return all;
}

std::string label_of(const table::Table& table, std::size_t row) {
  if (table.labels.empty() || table.labels[row] == table::unlabelled) return "";
  return table.classes[table.labels[row]];
}

std::vector<table::Column> fragility_columns(const Lens& lens, const Samples& samples,
                                             std::span<const Fragility> all) {
  std::vector<table::Column> columns;
  const auto add = [&](std::string name, const auto& cell_of) {
    const auto cells = std::views::iota(0UZ, all.size()) | std::views::transform(cell_of);
    columns.emplace_back(std::move(name), std::vector(std::from_range, cells));
  };
  const auto cell = [](double t) { return t == never ? std::nan("") : t; };
  using Text = std::string;
  add("path", [&](std::size_t row) { return samples.table.id_of(row); });
  if (!samples.table.hashes.empty()) columns.emplace_back("sha256", samples.table.hashes);
  add("split", [&](auto row) { return Text(part_names[std::to_underlying(samples.parts[row])]); });
  add("label", [&](auto row) { return label_of(samples.table, row); });
  add("score", [&](auto row) { return lens.subject_score(all[row].margin); });
  add("verdict", [&](auto row) { return Text(all[row].margin >= 0 ? "flagged" : "passed"); });
  add("least_intensity", [&](auto row) { return cell(all[row].intensity()); });
  add("probe", [&](auto row) { return Text(all[row].flips() ? name_of(all[row].probe()) : ""); });
  add("blocks", [&](auto row) { return joined(all[row].blocks); });
  for (const Probe probe : lens.fitted().usable_probes()) {
    add(std::format("least_{}", name_of(probe)),
        [&](auto row) { return cell(all[row].least[std::to_underlying(probe)]); });
  }
  return columns;
}

// Of the held-out rows alone, as the detector may know the others by heart.
Json summary(const Lens& lens, const Samples& samples, std::span<const Fragility> all) {
  std::vector rows = samples.rows_in(Part::holdout, 0);
  Json record{{"detector", space_names[lens.subject()]}, {"samples", rows.size()}};
  const std::size_t sturdy =
      std::erase_if(rows, [&](std::size_t row) { return !all[row].flips(); });
  record["fragile"] = rows.size();
  put(record, "share", metrics::proportion(rows.size(), rows.size() + sturdy));

  std::map<std::string, std::size_t> leads;
  for (const std::size_t row : rows)
    if (!all[row].blocks.empty()) ++leads[json_name(all[row].blocks.front())];
  std::vector<std::pair<std::string, std::size_t>> ranked(std::from_range, leads);
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
  record["blocks"] = Json::object();
  for (const auto& [name, count] : ranked | std::views::take(max_listed))
    record["blocks"][name] = count;

  std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return all[row].intensity(); });
  record["most_fragile"] = Json::array();
  for (const std::size_t row : rows | std::views::take(max_listed)) {
    const Fragility& sample = all[row];
    record["most_fragile"].push_back(
        {{"path", json_name(samples.table.id_of(row))},
         {"label", json_name(label_of(samples.table, row))},
         {"score", lens.subject_score(sample.margin)},
         {"least_intensity", sample.intensity()},
         {"probe", name_of(sample.probe())},
         {"blocks",
          std::vector(std::from_range, sample.blocks | std::views::transform(json_name))}});
  }
  return record;
}

}  // namespace

std::vector<table::Column> measure_fragility(const Lens& lens, const Samples& samples,
                                             std::span<const double> intensities, Json& results) {
  const std::vector all = fragilities(lens, samples, intensities);
  results["fragility"] = summary(lens, samples, all);
  return fragility_columns(lens, samples, all);
}

}  // namespace malrefine::audit
