// An ONNX model that maps rows of ids, or of features, to a few numbers each, on ONNX Runtime.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "base/matrix.h"

namespace malrefine::detect {

class OnnxModel {
 public:
  using Ids = std::vector<std::int32_t>;
  using Outputs = std::vector<std::vector<double>>;

  // The model can reach no file.
  [[nodiscard]] static Result<OnnxModel> parse(Bytes bytes);

  // Each is 0 if the model leaves it free.
  [[nodiscard]] std::size_t fixed_batch() const;
  [[nodiscard]] std::size_t fixed_length() const;

  [[nodiscard]] bool takes_fractions() const;
  [[nodiscard]] const std::string& output_name() const;

  // Pads the rows to `length` with 0, and fills a fixed batch. Runs on the calling thread alone.
  [[nodiscard]] Result<Outputs> run(std::span<const Ids> rows, std::size_t length) const;

  // The same for rows of the model's length. If the output is a map from classes to numbers, as
  // converters of scikit-learn's models make it, `keys` is given the classes.
  [[nodiscard]] Result<Outputs> run(MatrixView rows,
                                    std::vector<std::string>* keys = nullptr) const;

 private:
  struct State;
  explicit OnnxModel(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// Whether a model's output for one row could be probabilities.
[[nodiscard]] bool are_probabilities(const std::vector<double>& values);

}  // namespace malrefine::detect
