// The VAE's step on the CPU, in two parallel phases.
//
// First each shard of the batch goes forward and back, and leaves every layer's inputs and errors
// packed for the second. There each tile of the weights gets its gradient over the whole batch,
// takes Adam's step while that is in the cache, and is packed for the next batch. No sum is split
// between tasks, so the size of the shards, which follows the threads, does not show in the result.
#include <tbb/task_arena.h>

#include <algorithm>

#include "learn/bands.h"
#include "learn/elementwise.h"
#include "learn/vae_learner.h"

namespace malrefine::learn {
namespace {

constexpr std::size_t max_shard = 128, tile_outputs = 128, band = 192;
constexpr std::size_t posterior = VaeShape::posterior, last_layer = 5;
constexpr std::array<const char*, 3> prefixes{"", "mean.", "square."};

// Parameters and their two moments, in the order of `prefixes`.
struct Trained : std::array<std::vector<float>, 3> {
  explicit Trained(std::size_t size) { fill(std::vector<float>(size)); }
};

struct Layer : VaeLayer {
  Layer(const VaeLayer& layer, std::size_t batch, Precision precision)
      : VaeLayer(layer),
        bias(outputs),
        forward(outputs, inputs, precision),
        backward(inputs, outputs, precision),
        batch_inputs(inputs, batch, precision),
        batch_errors(outputs, batch, precision) {}

  Trained bias;
  Factor forward, backward;  // the weights, and their transpose
  Factor batch_inputs, batch_errors;
};

struct WeightTile {
  std::size_t layer, first_output, outputs, first_input, inputs;
  Trained weights{outputs * inputs};
};

// One shard's rows at one layer. The errors are the loss's derivatives by the layer's sums.
struct Passage {
  Factor inputs, errors;
  Matrix outputs, slopes;  // of the last layer only a band of outputs, and no slopes
};

struct Shard {
  std::size_t first = 0, rows = 0;
  std::vector<Passage> passages;
  Matrix noisy, deviates, latents;

  [[nodiscard]] MatrixView of(const Matrix& matrix) const { return matrix.view().between(0, rows); }
};

class FusedLearner final : public VaeLearner {
 public:
  FusedLearner(VaeShape shape, std::size_t batch, Precision precision)
      : shape_(shape), ones_(1, batch, precision), terms_(batch) {
    const std::vector<float> ones(batch, 1);
    ones_.set_rows({.data = ones.data(), .rows = 1, .width = batch});
    for (const VaeLayer& layer : shape.layers()) {
      for (std::size_t output = 0; output < layer.outputs; output += tile_outputs) {
        for (std::size_t input = 0; input < layer.inputs; input += band) {
          tiles_.push_back({layers_.size(), output, std::min(tile_outputs, layer.outputs - output),
                            input, std::min(band, layer.inputs - input)});
        }
      }
      layers_.emplace_back(layer, batch, precision);
    }
    const std::size_t groups = batch / Factor::group / tbb::this_task_arena::max_concurrency();
    shard_size_ = std::clamp(groups * Factor::group, Factor::group, max_shard);
    for (std::size_t first = 0; first < batch; first += shard_size_)
      shards_.push_back(make_shard(first, precision));
  }

  VaeTerms step(const VaeBatch& batch, double rate) override {
    const VaeTerms terms = pass(batch, true);
    ++steps_;
    parallel_each(tiles_.size(), 1, [&](std::size_t i) { update(tiles_[i], rate); });
    return terms;
  }

  VaeTerms measure(const VaeBatch& batch) override { return pass(batch, false); }

  void read(model::Reader& reader) override {
    steps_ = reader.integer("steps", 0, INT32_MAX);
    for (std::size_t kind = 0; kind < prefixes.size(); ++kind) {
      for (WeightTile& tile : tiles_) {
        Layer& layer = layers_[tile.layer];
        const auto weights = reader.tensor(weight_name(layer, kind), layer.shape());
        const auto bias = reader.tensor(bias_name(layer, kind), {layer.shape().front()});
        if (bias.empty()) return;
        std::ranges::copy(bias, layer.bias[kind].begin());
        for (std::size_t row = 0; row < tile.outputs; ++row)
          std::copy_n(&weights[place(tile, row)], tile.inputs,
                      &tile.weights[kind][row * tile.inputs]);
      }
    }
    for (const WeightTile& tile : tiles_) pack(tile);
  }

  void write(model::ModelFile& file) const override {
    file.set("steps", static_cast<double>(steps_));
    for (std::size_t kind = 0; kind < prefixes.size(); ++kind) {
      for (const WeightTile& tile : tiles_) {
        const Layer& layer = layers_[tile.layer];
        model::Tensor& weights = file.tensors[weight_name(layer, kind)];
        weights.shape = layer.shape();
        weights.values.resize(layer.outputs * layer.inputs);
        file.tensors[bias_name(layer, kind)] = {{weights.shape.front()}, layer.bias[kind]};
        for (std::size_t row = 0; row < tile.outputs; ++row)
          std::copy_n(&tile.weights[kind][row * tile.inputs], tile.inputs,
                      &weights.values[place(tile, row)]);
      }
    }
  }

 private:
  static std::string weight_name(const Layer& layer, std::size_t kind) {
    return prefixes[kind] + layer.name + ".weight";
  }
  static std::string bias_name(const Layer& layer, std::size_t kind) {
    return prefixes[kind] + layer.name + ".bias";
  }

  // Where a row of the tile starts in its layer's matrix.
  [[nodiscard]] std::size_t place(const WeightTile& tile, std::size_t row) const {
    return ((tile.first_output + row) * layers_[tile.layer].inputs) + tile.first_input;
  }

  [[nodiscard]] Shard make_shard(std::size_t first, Precision precision) const {
    Shard shard{.first = first,
                .noisy{Factor::group, shape_.width},
                .deviates{shard_size_, shape_.latents},
                .latents{shard_size_, shape_.latents}};
    for (const Layer& layer : layers_) {
      const bool is_last = &layer == &layers_.back();
      shard.passages.push_back({.inputs{shard_size_, layer.inputs, precision},
                                .errors{shard_size_, layer.outputs, precision},
                                .outputs{shard_size_, is_last ? band : layer.outputs},
                                .slopes{shard_size_, is_last ? 0 : layer.outputs}});
    }
    return shard;
  }

  VaeTerms pass(const VaeBatch& batch, bool with_errors) {
    std::ranges::fill(terms_, VaeTerms{});
    parallel_bands(batch.rows.size(), shard_size_, [&](std::size_t begin, std::size_t end) {
      Shard& shard = shards_[begin / shard_size_];
      shard.rows = end - begin;
      corrupt(batch, shard);
      for (std::size_t layer = 0; layer < last_layer; ++layer) go_forward(batch, shard, layer);
      reconstruct(batch, shard);
      if (!with_errors) return;
      for (std::size_t layer = last_layer; layer-- > 0;) go_back(shard, layer);
    });
    VaeTerms sum;
    for (const VaeTerms& terms : terms_) sum += terms;
    return sum;
  }

  void set_inputs(Shard& shard, std::size_t layer, MatrixView values, std::size_t row = 0) {
    shard.passages[layer].inputs.set_rows(values, row);
    layers_[layer].batch_inputs.set_columns(values, 0, shard.first + row);
  }

  void set_errors(Shard& shard, std::size_t layer, MatrixView values, std::size_t column = 0) {
    if (layer > 0) shard.passages[layer].errors.set_rows(values, 0, column);
    layers_[layer].batch_errors.set_columns(values, column, shard.first);
  }

  void corrupt(const VaeBatch& batch, Shard& shard) {
    for (std::size_t row = 0; row < shard.rows; row += Factor::group) {
      const std::size_t count = std::min(Factor::group, shard.rows - row);
      for (std::size_t i = 0; i < count; ++i)
        batch.draw(shard.first + row + i, shard.noisy[i], shard.deviates[row + i]);
      set_inputs(shard, 0, shard.noisy.view().between(0, count), row);
    }
  }

  void go_forward(const VaeBatch& batch, Shard& shard, std::size_t layer) {
    Passage& passage = shard.passages[layer];
    multiply(passage.inputs.part(0, shard.rows), layers_[layer].forward, passage.outputs.values,
             layers_[layer].bias[0]);
    if (layer == posterior) {
      sample(batch, shard);
      return set_inputs(shard, layer + 1, shard.of(shard.latents));
    }
    rectify(passage.outputs.values);
    set_inputs(shard, layer + 1, shard.of(passage.outputs));
  }

  // Leaves in the slopes the derivatives of the loss's KL term.
  void sample(const VaeBatch& batch, Shard& shard) {
    Passage& passage = shard.passages[posterior];
    const std::size_t latents = shape_.latents;
    const float scale = batch.beta / static_cast<float>(batch.rows.size());
    for (std::size_t row = 0; row < shard.rows; ++row) {
      VaeTerms& terms = terms_[shard.first + row];
      for (std::size_t j = 0; j < latents; ++j) {
        const float mean = passage.outputs[row][j], raw = passage.outputs[row][latents + j];
        const auto [log_variance, deviation, kl] = Posterior(mean, raw);
        terms.kl += kl;
        terms.penalty += std::max(kl, batch.free_bits);
        float& offset = shard.deviates[row][j];
        offset *= deviation;
        shard.latents[row][j] = mean + offset;

        const float pull = kl > batch.free_bits ? scale : 0;
        const bool clamped = raw != log_variance;
        passage.slopes[row][j] = pull * mean;
        passage.slopes[row][latents + j] = clamped ? 0 : pull * ((deviation * deviation) - 1) / 2;
        offset = clamped ? 0 : offset / 2;  // now the latent's derivative by the logarithm
      }
    }
  }

  void reconstruct(const VaeBatch& batch, Shard& shard) {
    Passage& passage = shard.passages[last_layer];
    const float scale = 2 * batch.weight / static_cast<float>(batch.rows.size());
    for (std::size_t column = 0; column < shape_.width; column += band) {
      const std::size_t count = std::min(band, shape_.width - column);
      const std::span<float> values = passage.outputs.values;
      multiply(passage.inputs.part(0, shard.rows), layers_[last_layer].forward.part(column, count),
               values, std::span(layers_[last_layer].bias[0]).subspan(column, count));
      for (std::size_t row = 0; row < shard.rows; ++row) {
        const auto clean = batch.data[batch.rows[shard.first + row]].subspan(column, count);
        terms_[shard.first + row].reconstruction +=
            replace_by_errors(values.subspan(row * count, count), clean, scale);
      }
      set_errors(shard, last_layer, {.data = values.data(), .rows = shard.rows, .width = count},
                 column);
    }
  }

  void go_back(Shard& shard, std::size_t layer) {
    Passage& passage = shard.passages[layer];
    Matrix& arriving = layer == posterior ? shard.latents : passage.slopes;
    multiply(shard.passages[layer + 1].errors.part(0, shard.rows), layers_[layer + 1].backward,
             arriving.values);
    if (layer == posterior) {
      for (std::size_t row = 0; row < shard.rows; ++row) {
        for (std::size_t j = 0; j < shape_.latents; ++j) {
          passage.slopes[row][j] += arriving[row][j];
          passage.slopes[row][shape_.latents + j] += arriving[row][j] * shard.deviates[row][j];
        }
      }
    } else {
      keep_where_positive(passage.slopes.values, passage.outputs.values);
    }
    set_errors(shard, layer, shard.of(passage.slopes));
  }

  // The first tile in each band of outputs also takes their biases.
  void update(WeightTile& tile, double rate) {
    Layer& layer = layers_[tile.layer];
    const Lines errors = layer.batch_errors.part(tile.first_output, tile.outputs);
    alignas(64) std::array<float, tile_outputs * band> gradient;
    const auto descend = [&](Trained& trained, std::size_t first, std::size_t count) {
      const auto part = [&](std::size_t i) { return std::span(trained[i]).subspan(first, count); };
      adam_update(std::span(gradient).first(count), steps_, rate, part(0), part(1), part(2));
    };
    multiply(errors, layer.batch_inputs.part(tile.first_input, tile.inputs), gradient);
    descend(tile.weights, 0, tile.outputs * tile.inputs);
    pack(tile);
    if (tile.first_input > 0) return;
    multiply(ones_, errors, gradient);
    descend(layer.bias, tile.first_output, tile.outputs);
  }

  void pack(const WeightTile& tile) {
    Layer& layer = layers_[tile.layer];
    const MatrixView weights{tile.weights[0].data(), tile.outputs, tile.inputs};
    layer.forward.set_rows(weights, tile.first_output, tile.first_input);
    if (tile.layer > 0) layer.backward.set_columns(weights, tile.first_input, tile.first_output);
  }

  VaeShape shape_;
  std::vector<Layer> layers_;
  std::vector<WeightTile> tiles_;
  std::int64_t steps_ = 0;

  Factor ones_;
  std::size_t shard_size_ = 0;
  std::vector<Shard> shards_;
  std::vector<VaeTerms> terms_;  // for each row of the batch
};

}  // namespace

std::unique_ptr<VaeLearner> fused_learner(VaeShape shape, std::size_t batch, Precision precision) {
  return std::make_unique<FusedLearner>(shape, batch, precision);
}

}  // namespace malrefine::learn
