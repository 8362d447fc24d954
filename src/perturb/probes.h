// The audit's five ways to perturb a row of features. They work on numbers in memory, and no file
// need exist that has the result as its features.
//
// A probe has an intensity t from 0, where the row comes back bit for bit, to 1, its full size.
// With one generator, a stronger probe extends a weaker one: the same noise, the same donor, and
// more of the same columns. So the least intensity that flips a verdict has a meaning.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/matrix.h"
#include "base/random.h"
#include "ember/scheme.h"
#include "model/model_file.h"
#include "table/scaler.h"
#include "table/table.h"

namespace malrefine::perturb {

enum class Probe : std::uint8_t { gaussian, dropout, injection, centroid, histogram };

inline constexpr std::array all_probes{Probe::gaussian, Probe::dropout, Probe::injection,
                                       Probe::centroid, Probe::histogram};

[[nodiscard]] std::string_view name_of(Probe probe);
[[nodiscard]] std::optional<Probe> probe_named(std::string_view name);

// At intensity 1. All are from 0 to 1, but for `gaussian`, which may reach `most_noise`.
struct ProbeSizes {
  static constexpr double most_noise = 100;

  double gaussian = 0.1;    // the deviation of the noise, in scaled space
  double dropout = 0.05;    // the share of non-zero features that become a raw zero
  double injection = 0.01;  // the share of features that take a benign row's value
  double centroid = 0.25;   // the share of the way to the benign mean, in scaled space
  double histogram = 0.5;   // the weight of the moving average in both of EMBER's histograms

  [[nodiscard]] double of(Probe probe) const;
};

class Probes {
 public:
  static constexpr std::size_t most_donors = 1000;

  // `benign` lists the benign training rows. `version` is the table's, if its columns are EMBER's.
  [[nodiscard]] static Probes fit(table::Scaler scaler, const table::Rows& table,
                                  std::span<const std::size_t> benign,
                                  std::optional<ember::Version> version, const ProbeSizes& sizes,
                                  Random random);

  // The file holds the scaler too, and a sample of benign training rows.
  [[nodiscard]] model::ModelFile save() const;
  [[nodiscard]] static Result<Probes> load(const model::ModelFile& file);

  [[nodiscard]] const table::Scaler& scaler() const { return scaler_; }
  [[nodiscard]] const ProbeSizes& sizes() const { return sizes_; }

  // Why the probe does not apply to this data; empty if it does.
  [[nodiscard]] std::string why_not(Probe probe) const;

  // The last three imitate evasion, so they are for malicious rows alone.
  [[nodiscard]] static bool acts_on(Probe probe, bool is_positive) {
    return is_positive || probe == Probe::gaussian || probe == Probe::dropout;
  }

  // Perturbs one row, given both raw and as `scaler()` scales it; callable from several threads.
  // Take one generator for each row and probe, and the same for every t. The outputs do not overlap
  // the inputs, and `out_raw` may be empty. A column that is left alone keeps both of its values
  // exactly, as do all under a probe that does not apply.
  void apply(Probe probe, double t, std::span<const float> raw, std::span<const float> scaled,
             Random random, std::span<float> out_scaled, std::span<float> out_raw) const;

 private:
  struct Row;

  void prepare();
  void add_noise(const Row& row, float deviation, Random random) const;
  void drop(const Row& row, double t, Random random) const;
  void inject(const Row& row, double t, Random random) const;
  void approach_centroid(const Row& row, float share) const;
  void smooth_histograms(const Row& row, float weight) const;
  void follow_scaled(const Row& row) const;

  table::Scaler scaler_;
  ProbeSizes sizes_;
  std::optional<ember::Version> version_;
  std::vector<float> centroid_;  // scaled
  Matrix donors_;                // raw

  Matrix scaled_donors_;
  std::vector<float> scaled_zeros_;
  std::vector<std::size_t> histograms_;  // their first columns
};

}  // namespace malrefine::perturb
