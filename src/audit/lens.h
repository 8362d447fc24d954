// How the audit looks at rows: where they lie in each representation, and what each detector says.
#pragma once

#include <mutex>

#include "audit/fitted.h"
#include "detect/feature_model.h"
#include "detect/verdict.h"

namespace malrefine::audit {

struct Batch {
  std::vector<std::size_t> rows;    // of the clean samples
  std::vector<std::uint64_t> keys;  // of the same
  Matrix raw, scaled;               // once perturbed, `raw` has columns only if a model reads it
};

// For each row, the log-odds less those of the threshold. So a row is flagged from 0 up.
using Margins = std::vector<double>;

struct Seen {
  Points points;
  std::array<Margins, spaces + 1> margins;
};

// A row of a batch, and the intensity to give it.
struct Dose {
  std::size_t place = 0;
  double t = 0;
};

// The user's model, lined up with the columns of the audit.
struct OwnModel {
  std::shared_ptr<const detect::FeatureModel> model;
  detect::LineUp order;
  detect::Positive positive;
  double threshold = 0.5;
};

// All methods may be called from several threads. Only `see_all` starts any.
class Lens {
 public:
  Lens(const Fitted& fitted, std::optional<OwnModel> own_model);

  [[nodiscard]] const Fitted& fitted() const { return fitted_; }
  [[nodiscard]] bool reads_raw() const { return own_.has_value(); }
  [[nodiscard]] std::size_t detectors() const { return own_ ? spaces + 1 : spaces; }
  // The detector that is being audited: the user's model, or else ours on all features.
  [[nodiscard]] Space subject() const { return own_ ? own : full; }

  [[nodiscard]] Batch batch(const Samples& samples, std::span<const std::size_t> rows) const;
  // The same samples with other features.
  [[nodiscard]] Batch replaced(const Batch& clean, Matrix raw) const;
  [[nodiscard]] Batch perturbed(const Batch& clean, perturb::Probe probe,
                                std::span<const Dose> doses) const;

  [[nodiscard]] Seen see(const Batch& batch) const;
  [[nodiscard]] Seen see_through(const FlowHead& head, Seen seen, const Batch& batch) const;
  [[nodiscard]] Margins subject_margins(const Batch& batch) const;
  [[nodiscard]] double subject_score(double margin) const;

  using Change = std::function<Batch(const Batch&)>;
  enum class Keep : std::uint8_t { margins, all };
  [[nodiscard]] Seen see_all(const Samples& samples, std::span<const std::size_t> rows, Keep keep,
                             const Change& change = {}) const;

  // The user's model may fail on any row. Then nothing that was measured may be used.
  [[nodiscard]] Result<> finish() const { return failure_; }

 private:
  [[nodiscard]] Margins own_margins(const OwnModel& own_model, MatrixView raw) const;

  const Fitted& fitted_;
  std::optional<OwnModel> own_;
  mutable std::mutex mutex_;
  mutable Result<> failure_;
};

}  // namespace malrefine::audit
