#include "detect/onnx.h"

#include <format>
#include <ranges>

#include "base/parallel.h"
#include "base/random.h"
#include "base/text.h"
#include "detect/onnx_model.h"
#include "detect/own.h"
#include "detect/token_ids.h"

namespace malrefine::detect {
namespace {

using Ids = OnnxModel::Ids;
using Outputs = OnnxModel::Outputs;

constexpr std::size_t max_padding = 4096, probe_count = 16;

class Onnx final : public OwnDetector {
 public:
  Onnx(OnnxModel model, TokenIds ids, std::size_t max_length)
      : model_(std::move(model)),
        ids_(std::move(ids)),
        max_length_(model_.fixed_length() != 0 ? model_.fixed_length() : max_length) {}

  // An ONNX file does not say whether its output is probabilities or logits. To decide sample by
  // sample would read a logit of 0.3 as a probability, so it is decided once, on made-up streams.
  Result<> probe() {
    const auto outputs = run(probes());
    if (!outputs) return fail(outputs);
    gives_logits_ =
        model_.output_name().contains("logit") || !std::ranges::all_of(*outputs, are_probabilities);
    return {};
  }

  [[nodiscard]] Result<std::size_t> check(const stream::Stream& stream) const override {
    return ids_.vocabulary.count_unknown(stream);
  }

  [[nodiscard]] Result<Logits> logits(std::span<const stream::Stream> streams) const override {
    std::vector<Ids> rows;
    for (const stream::Stream& stream : streams) rows.push_back(ids_.encode(stream, max_length_));
    auto outputs = run(rows);
    if (!outputs) return outputs;
    for (std::vector<double>& values : *outputs) {
      const double first = values.front(), last = values.back();
      if (gives_logits_) {
        values = {values.size() == 2 ? first : 0, last};
      } else if (are_probabilities(values)) {
        values = logits_of(values.size() == 2 ? first : 1 - last, last);
      } else {
        return fail(std::format("the model seemed to give probabilities, but then gave {}", values),
                    "name its output `logits`, or end it with a sigmoid or a softmax");
      }
    }
    return outputs;
  }

 private:
  [[nodiscard]] std::size_t padded_length() const { return std::min(max_length_, max_padding); }

  // From one mnemonic repeated to a mix of many, and of many lengths.
  [[nodiscard]] std::vector<Ids> probes() const {
    Random random(0);
    std::vector<Ids> rows(probe_count);
    for (std::size_t i = 0; i < probe_count; ++i) {
      Ids palette(std::size_t{1} << (i / 2));
      for (std::int32_t& id : palette) id = random.pick(ids_.ids);
      rows[i].resize(i % 2 == 0 ? padded_length() : 1 + random.below(padded_length()));
      for (std::int32_t& id : rows[i]) id = random.pick(palette);
    }
    return rows;
  }

  // Padding may change a score, so a free length gets none unless the stream is too short without.
  [[nodiscard]] Result<Outputs> run_batch(std::span<const Ids> rows) const {
    if (model_.fixed_length() != 0) return model_.run(rows, max_length_);
    const std::size_t length = std::max<std::size_t>(rows.front().size(), 1);
    auto outputs = model_.run(rows, length);
    return outputs || length >= padded_length() ? outputs : model_.run(rows, padded_length());
  }

  [[nodiscard]] Result<Outputs> run(std::span<const Ids> rows) const {
    const bool is_fixed = model_.fixed_batch() != 0 && model_.fixed_length() != 0;
    const auto batches = rows | std::views::chunk(is_fixed ? model_.fixed_batch() : 1);
    std::vector<Result<Outputs>> results(batches.size());
    parallel_each(results.size(), 1, [&](std::size_t i) {
      results[i] = run_batch(batches[static_cast<std::ptrdiff_t>(i)]);
    });
    Outputs outputs;
    for (const Result<Outputs>& result : results) {
      if (!result) return result;
      outputs.append_range(*result);
    }
    return outputs;
  }

  OnnxModel model_;
  TokenIds ids_;
  std::size_t max_length_;
  bool gives_logits_ = false;
};

}  // namespace

Result<std::unique_ptr<Detector>> load_onnx(const std::string& path,
                                            const std::string& vocabulary_path,
                                            std::size_t max_length) {
  auto ids = read_file(vocabulary_path).and_then([](const Content& content) {
    return parse_token_ids(as_text(content.bytes));
  });
  if (!ids)
    return fail(std::format("the vocabulary {:?}: {}", vocabulary_path, ids.error().cause),
                ids.error().remedy);
  auto model = read_file(path).and_then(
      [](const Content& content) { return OnnxModel::parse(content.bytes); });
  if (!model) return fail(model);
  auto detector = std::make_unique<Onnx>(std::move(*model), std::move(*ids), max_length);
  if (const auto probed = detector->probe(); !probed) return fail(probed);
  return detector;
}

}  // namespace malrefine::detect
