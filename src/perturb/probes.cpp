#include "perturb/probes.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "ember/columns.h"
#include "perturb/noise.h"

namespace malrefine::perturb {
namespace {

constexpr std::array<std::string_view, all_probes.size()> names{"gaussian", "dropout", "injection",
                                                                "centroid", "histogram"};
constexpr std::array size_members{&ProbeSizes::gaussian, &ProbeSizes::dropout,
                                  &ProbeSizes::injection, &ProbeSizes::centroid,
                                  &ProbeSizes::histogram};

using Columns = table::Scaler::Columns;
constexpr std::array scaler_parts{std::pair{"scaler.means", &Columns::means},
                                  std::pair{"scaler.deviations", &Columns::deviations},
                                  std::pair{"scaler.least", &Columns::least},
                                  std::pair{"scaler.most", &Columns::most}};

constexpr std::string_view kind = "probes";
constexpr std::int64_t most_columns = 1 << 24;
constexpr std::size_t bins = 256, bins_averaged = 5;

// These two have no branch, so that the compiler vectorises the loops that use them.
bool all_hold(auto... conditions) { return (static_cast<unsigned>(conditions) & ...) != 0; }

float choose(bool condition, float if_so, float if_not) {
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(condition);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(if_so) & mask) |
                              (std::bit_cast<std::uint32_t>(if_not) & ~mask));
}

// Visits each column with the chance `share * t`. It skips from one column that intensity 1 would
// take to the next, and draws for each the intensity from which on it is taken.
void each_chosen(std::size_t width, double share, double t, Random random, const auto& visit) {
  const double gap_unit = 1 / std::log1p(-share);
  for (std::size_t column = 0;; ++column) {
    const double gap = std::log(1 - random.uniform()) * gap_unit;
    if (!(gap < static_cast<double>(width - column))) return;
    column += static_cast<std::size_t>(gap);
    if (random.chance(t)) visit(column);
  }
}

std::vector<float> scaled_mean(const table::Scaler& scaler, const table::Rows& table,
                               std::span<const std::size_t> rows) {
  std::vector<double> sums(scaler.width());
  std::vector<float> values(scaler.width());
  for (const std::size_t row : rows) {
    scaler.scale(table[row], values);
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += values[j];
  }
  const auto count = static_cast<double>(std::max<std::size_t>(rows.size(), 1));
  for (std::size_t j = 0; j < sums.size(); ++j) values[j] = static_cast<float>(sums[j] / count);
  return values;
}

// A histogram mixed with its moving average, with the sum that it had. The bins at each end stand
// in for those beyond it. Gives nothing for an empty histogram, or one with a cell that is.
std::optional<std::array<float, bins>> smoothed(std::span<const float> counts, float weight) {
  constexpr std::size_t side = bins_averaged / 2;
  std::array<float, bins + (2 * side)> padded{};
  std::fill_n(padded.begin(), side, counts.front());
  std::fill_n(std::ranges::copy(counts, padded.begin() + side).out, side, counts.back());
  std::array<float, bins> mixed{};
  for (std::size_t i = 0; i < bins; ++i) {
    float sum = 0;
    for (std::size_t k = 0; k < bins_averaged; ++k) sum += padded[i + k];
    mixed[i] = counts[i] + (weight * ((sum / bins_averaged) - counts[i]));
  }
  const float factor =
      std::reduce(counts.begin(), counts.end()) / std::reduce(mixed.begin(), mixed.end());
  if (!std::isfinite(factor) || factor <= 0) return std::nullopt;
  for (float& count : mixed) count *= factor;
  return mixed;
}

}  // namespace

std::string_view name_of(Probe probe) { return names[std::to_underlying(probe)]; }

std::optional<Probe> probe_named(std::string_view name) {
  for (const Probe probe : all_probes)
    if (name_of(probe) == name) return probe;
  return std::nullopt;
}

double ProbeSizes::of(Probe probe) const { return this->*size_members[std::to_underlying(probe)]; }

Probes Probes::fit(table::Scaler scaler, const table::Rows& table,
                   std::span<const std::size_t> benign, std::optional<ember::Version> version,
                   const ProbeSizes& sizes, Random random) {
  assert(!version || ember::width_of(*version) == scaler.width());
  Probes probes;
  probes.centroid_ = scaled_mean(scaler, table, benign);
  probes.scaler_ = std::move(scaler);
  probes.sizes_ = sizes;
  probes.version_ = version;
  std::vector<std::size_t> donors(benign.begin(), benign.end());
  random.shuffle(donors);
  donors.resize(std::min(donors.size(), most_donors));
  probes.donors_ = table.gather(donors);
  probes.prepare();
  return probes;
}

void Probes::prepare() {
  scaled_donors_ = donors_;
  for (std::size_t i = 0; i < donors_.rows; ++i) scaler_.scale(donors_[i], scaled_donors_[i]);
  scaled_zeros_.assign(scaler_.width(), 0);
  scaler_.scale(scaled_zeros_, scaled_zeros_);
  if (!version_) return;
  for (const ember::Block& block : ember::blocks_of(*version_))
    if (block.name == "histogram" || block.name == "byteentropy")
      histograms_.push_back(block.begin);
}

model::ModelFile Probes::save() const {
  model::ModelFile file{.settings = {{"kind", std::string(kind)}}};
  const model::Shape shape{static_cast<std::int64_t>(scaler_.width())};
  file.set("width", static_cast<double>(scaler_.width()));
  file.set("ember_version", version_ ? std::to_underlying(*version_) : 0);
  file.set("donors", static_cast<double>(donors_.rows));
  for (const Probe probe : all_probes) file.set(std::string(name_of(probe)), sizes_.of(probe));
  for (const auto& [name, part] : scaler_parts)
    file.tensors[name] = {.shape = shape, .values = scaler_.columns().*part};
  file.tensors["benign_mean"] = {.shape = shape, .values = centroid_};
  // A tensor may not hold the NaN of an empty cell.
  file.blobs["donor_rows"] = as_text(std::as_bytes(std::span(donors_.values)));
  return file;
}

Result<Probes> Probes::load(const model::ModelFile& file) {
  model::Reader reader(file);
  reader.require(file.kind() == kind, "kind");
  Probes probes;
  const model::Shape shape{reader.integer("width", 1, most_columns)};
  const auto width = static_cast<std::size_t>(shape[0]);
  if (const auto version = reader.integer("ember_version", 0, 3); version != 0) {
    probes.version_ = ember::version_of_width(width);
    reader.require(probes.version_ && std::to_underlying(*probes.version_) == version,
                   "ember_version");
  }
  for (const Probe probe : all_probes) {
    probes.sizes_.*size_members[std::to_underlying(probe)] = reader.number(
        std::string(name_of(probe)), 0, probe == Probe::gaussian ? ProbeSizes::most_noise : 1);
  }
  Columns columns;
  for (const auto& [name, part] : scaler_parts)
    (columns.*part).assign_range(reader.tensor(name, shape));
  auto scaler = table::Scaler::from(std::move(columns));
  reader.require(scaler.has_value(), "scaler");
  if (scaler) probes.scaler_ = *std::move(scaler);
  probes.centroid_.assign_range(reader.tensor("benign_mean", shape));
  reader.require(std::ranges::all_of(probes.centroid_,
                                     [](float x) { return std::abs(x) <= table::Scaler::bound; }),
                 "benign_mean");
  const auto donors = static_cast<std::size_t>(reader.integer("donors", 0, most_donors));
  const std::string_view rows = reader.blob("donor_rows");
  reader.require(rows.size() == donors * width * sizeof(float), "donor_rows");
  if (const auto read = reader.finish(); !read) return fail(read);

  probes.donors_ = Matrix(donors, width);
  if (!rows.empty()) std::memcpy(probes.donors_.values.data(), rows.data(), rows.size());
  probes.prepare();
  return probes;
}

std::string Probes::why_not(Probe probe) const {
  if (probe == Probe::histogram && histograms_.empty())
    return "the columns are not EMBER's, so there are no byte histograms to smooth";
  if ((probe == Probe::injection || probe == Probe::centroid) && donors_.rows == 0)
    return "the training rows hold no benign sample";
  if (probe == Probe::gaussian &&
      std::ranges::all_of(scaler_.columns().deviations, [](float x) { return x == 0; }))
    return "every column is constant in the training rows";
  return sizes_.of(probe) == 0 ? "its size is 0" : "";
}

// The outputs begin as copies of the inputs.
struct Probes::Row {
  std::span<const float> raw, scaled;
  std::span<float> out_scaled, out_raw;

  void set(std::size_t column, float raw_value, float scaled_value) const {
    out_scaled[column] = scaled_value;
    if (!out_raw.empty()) out_raw[column] = raw_value;
  }
};

void Probes::apply(Probe probe, double t, std::span<const float> raw, std::span<const float> scaled,
                   Random random, std::span<float> out_scaled, std::span<float> out_raw) const {
  assert(t >= 0 && t <= 1 && raw.size() == scaler_.width() && scaled.size() == raw.size());
  assert(out_scaled.size() == raw.size() && (out_raw.empty() || out_raw.size() == raw.size()));
  std::ranges::copy(scaled, out_scaled.begin());
  if (!out_raw.empty()) std::ranges::copy(raw, out_raw.begin());
  const double size = t * sizes_.of(probe);
  if (size == 0) return;
  const Row row{.raw = raw, .scaled = scaled, .out_scaled = out_scaled, .out_raw = out_raw};
  switch (probe) {
    case Probe::gaussian:
      add_noise(row, static_cast<float>(size), random);
      break;
    case Probe::dropout:
      drop(row, t, random);
      break;
    case Probe::injection:
      inject(row, t, random);
      break;
    case Probe::centroid:
      approach_centroid(row, static_cast<float>(size));
      break;
    case Probe::histogram:
      smooth_histograms(row, static_cast<float>(size));
      break;
  }
}

// A cell whose scaled value does not stand for its raw one is left alone, or the raw value would
// jump at the faintest noise.
void Probes::add_noise(const Row& row, float deviation, Random random) const {
  fill_normal(row.out_scaled, random);
  const std::span deviations = scaler_.columns().deviations;
  for (std::size_t j = 0; j < row.raw.size(); ++j) {
    const float scaled = row.scaled[j];
    const bool moves = all_hold(deviations[j] != 0, std::isfinite(row.raw[j]),
                                std::abs(scaled) != table::Scaler::bound);
    row.out_scaled[j] = choose(moves, scaled + (deviation * row.out_scaled[j]), scaled);
  }
  follow_scaled(row);
}

void Probes::drop(const Row& row, double t, Random random) const {
  each_chosen(row.raw.size(), sizes_.dropout, t, random, [&](std::size_t j) {
    if (std::abs(row.raw[j]) > 0) row.set(j, 0, scaled_zeros_[j]);
  });
}

void Probes::inject(const Row& row, double t, Random random) const {
  if (donors_.rows == 0) return;
  const std::size_t donor = random.below(donors_.rows);
  each_chosen(row.raw.size(), sizes_.injection, t, random,
              [&](std::size_t j) { row.set(j, donors_[donor][j], scaled_donors_[donor][j]); });
}

void Probes::approach_centroid(const Row& row, float share) const {
  if (donors_.rows == 0) return;
  for (std::size_t j = 0; j < row.raw.size(); ++j) {
    const float scaled = row.scaled[j];
    row.out_scaled[j] =
        choose(std::isfinite(row.raw[j]), scaled + (share * (centroid_[j] - scaled)), scaled);
  }
  follow_scaled(row);
}

void Probes::smooth_histograms(const Row& row, float weight) const {
  for (const std::size_t first : histograms_) {
    const auto mixed = smoothed(row.raw.subspan(first, bins), weight);
    if (!mixed) continue;
    scaler_.scale(*mixed, row.out_scaled.subspan(first, bins), first);
    if (!row.out_raw.empty()) std::ranges::copy(*mixed, row.out_raw.subspan(first).begin());
  }
}

// Scaling and back is not exact, so a column that has not moved keeps the raw value that it had.
void Probes::follow_scaled(const Row& row) const {
  if (row.out_raw.empty()) return;
  scaler_.unscale(row.out_scaled, row.out_raw);
  for (std::size_t j = 0; j < row.raw.size(); ++j)
    row.out_raw[j] = choose(row.out_scaled[j] == row.scaled[j], row.raw[j], row.out_raw[j]);
}

}  // namespace malrefine::perturb
