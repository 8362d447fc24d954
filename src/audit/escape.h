// Escape times: each pair of latents becomes a point c of the complex plane, and its time is how
// soon w -> w^2 + c leaves the circle of radius 2. Near the edge of the Mandelbrot set a small move
// changes the time a lot, which makes it a measure of sensitivity.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/matrix.h"
#include "model/model_file.h"

namespace malrefine::audit {

class Escape {
 public:
  static constexpr int iterations = 64;
  static constexpr float reach = 1.5;  // of either coordinate of c
  static constexpr std::array<std::string_view, 5> summary_names{"mean", "deviation", "minimum",
                                                                 "maximum", "not_escaping"};

  // Takes the median and the interquartile range of each latent; a range of zero counts as 1. There
  // must be two latents at least, and an odd one at the end is not used.
  [[nodiscard]] static Escape fit(MatrixView z);

  // Its keys start with "escape.", so it can share a file.
  void write(model::ModelFile& file) const;
  [[nodiscard]] static Result<Escape> load(const model::ModelFile& file);

  [[nodiscard]] std::size_t latents() const { return medians_.size(); }
  [[nodiscard]] std::size_t times() const { return latents() / 2; }

  // The `times()` escape times of each row, from 1/64 to 1, and then their summaries. Runs on the
  // calling thread, and may be called from several.
  [[nodiscard]] Matrix features(MatrixView z) const;

 private:
  std::vector<float> medians_, spreads_;
};

// For each c, the first step with |w| > 2, or `Escape::iterations` + 1 if there is none.
[[nodiscard]] std::vector<std::int32_t> escape_steps(std::span<const std::complex<float>> points);

// Latent escape divergence: the mean absolute difference of two rows' times, without the summaries.
[[nodiscard]] double led(std::span<const float> before, std::span<const float> after);

}  // namespace malrefine::audit
