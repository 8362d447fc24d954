// Single passes over arrays of floats, in the widest vectors that the processor has.
#pragma once

#include <cstdint>
#include <span>

namespace malrefine::learn {

// One step of Adam with PyTorch's default betas and epsilon. The first step has the number 1.
void adam_update(std::span<const float> gradient, std::int64_t step, double rate,
                 std::span<float> values, std::span<float> means, std::span<float> squares);

// ReLU, and the way back through it.
void rectify(std::span<float> values);
void keep_where_positive(std::span<float> values, std::span<const float> gates);

// Replaces the values by scale · values + addends.
void scale_and_add(std::span<float> values, float scale, std::span<const float> addends);

// Replaces the values by scale · (values − targets), and returns Σ (values − targets)².
float replace_by_errors(std::span<float> values, std::span<const float> targets, float scale);

// Σ (left − right)², in double precision throughout.
[[nodiscard]] double squared_distance(std::span<const float> left, std::span<const float> right);

}  // namespace malrefine::learn
