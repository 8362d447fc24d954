#include "learn/vae.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learn/elementwise.h"
#include "learn/vae_learner.h"
#include "perturb/noise.h"

namespace malrefine::learn {
namespace {

constexpr std::size_t encoder_layers = VaeShape::posterior + 1;
using EncoderWeights = std::array<Factor, encoder_layers>;
using EncoderBiases = std::array<std::vector<float>, encoder_layers>;

// Far above what training reaches, and too small for three layers to overflow.
constexpr float max_parameter = 1e4;

// A row of the tensor "curves".
auto curve_fields(auto& epoch) {
  return std::array{&epoch.beta,
                    &epoch.weight,
                    &epoch.training.loss,
                    &epoch.training.reconstruction,
                    &epoch.training.kl,
                    &epoch.validation.loss,
                    &epoch.validation.reconstruction,
                    &epoch.validation.kl};
}
constexpr std::int64_t curve_count = 8;

// The last layer keeps its first `outputs` outputs.
void read_encoder(model::Reader& reader, VaeShape shape, std::size_t outputs,
                  EncoderWeights& weights, EncoderBiases& biases) {
  const auto is_small = [](float value) { return std::abs(value) <= max_parameter; };
  const auto layers = shape.layers();
  for (std::size_t i = 0; i < encoder_layers; ++i) {
    const VaeLayer& layer = layers[i];
    const auto weight = reader.tensor(layer.name + ".weight", layer.shape());
    const auto bias = reader.tensor(layer.name + ".bias", {layer.shape().front()});
    if (bias.empty()) return;
    reader.require(std::ranges::all_of(weight, is_small) && std::ranges::all_of(bias, is_small),
                   layer.name);
    const std::size_t kept = layer.rectified ? layer.outputs : outputs;
    weights[i] = Factor::of_rows({.data = weight.data(), .rows = kept, .width = layer.inputs});
    biases[i].assign_range(bias.first(kept));
  }
}

Matrix through(const EncoderWeights& weights, const EncoderBiases& biases, MatrixView rows) {
  Matrix values = affine(rows, weights[0], biases[0]);
  for (std::size_t i = 1; i < encoder_layers; ++i) {
    rectify(values.values);
    values = affine(values, weights[i], biases[i]);
  }
  return values;
}

void write_latents(const Matrix& posterior, model::ModelFile& file) {
  const std::size_t latents = posterior.width / 2;
  const auto rows = static_cast<double>(posterior.rows);
  model::Tensor kls{.shape = {static_cast<std::int64_t>(latents)}}, variances = kls;
  for (std::size_t j = 0; j < latents; ++j) {
    double sum = 0, squares = 0, kl = 0;
    for (std::size_t row = 0; row < posterior.rows; ++row) {
      const double mean = posterior[row][j];
      sum += mean;
      squares += mean * mean;
      kl += Posterior(posterior[row][j], posterior[row][latents + j]).kl;
    }
    kls.values.push_back(static_cast<float>(kl / rows));
    variances.values.push_back(
        static_cast<float>(std::max(0.0, squares - (sum * sum / rows)) / rows));
  }
  file.tensors["kl"] = std::move(kls);
  file.tensors["variance"] = std::move(variances);
}

VaeDiagnostics read_diagnostics(model::Reader& reader, std::int64_t latents) {
  constexpr double collapsed_kl = 0.02;
  VaeDiagnostics found{.epochs = read_epochs(reader)};
  if (!found.epochs.empty()) found.weight = found.epochs.back().weight;
  found.training_rows = reader.integer("training_rows", 1, UINT32_MAX);
  found.validation_rows = reader.integer("validation_rows", 1, UINT32_MAX);
  found.batch = reader.integer("batch", 1, UINT32_MAX);
  found.kl.assign_range(reader.tensor("kl", {latents}));
  found.variance.assign_range(reader.tensor("variance", {latents}));
  found.kl_per_sample = std::accumulate(found.kl.begin(), found.kl.end(), 0.0);
  found.kl_per_dimension = found.kl_per_sample / static_cast<double>(latents);
  for (const double variance : found.variance) {
    found.active_at_1e3 += variance > 1e-3;
    found.active_at_1e2 += variance > 1e-2;
  }
  found.collapsed = found.kl_per_dimension < collapsed_kl || found.active_at_1e2 == 0;
  return found;
}

}  // namespace

std::size_t default_latents(std::size_t width) {
  return std::clamp<std::size_t>(width / 4 * 2, 2, 64);
}

std::array<VaeLayer, 6> VaeShape::layers() const {
  constexpr std::size_t wide = 512, narrow = 256;
  return {{{"encoder1", width, wide, true},
           {"encoder2", wide, narrow, true},
           {"posterior", narrow, 2 * latents, false},
           {"decoder1", latents, narrow, true},
           {"decoder2", narrow, wide, true},
           {"output", wide, width, false}}};
}

void VaeBatch::draw(std::size_t place, std::span<float> input, std::span<float> deviates) const {
  perturb::fill_normal(deviates, random.fork(2 * place));
  perturb::fill_normal(input, random.fork((2 * place) + 1));
  scale_and_add(input, noise, data[rows[place]]);
}

void write_epochs(std::span<const VaeEpoch> epochs, model::ModelFile& file) {
  file.set("epochs", static_cast<double>(epochs.size()));
  model::Tensor& curves = file.tensors["curves"] = {.shape = {std::ssize(epochs), curve_count}};
  for (const VaeEpoch& epoch : epochs)
    for (const double* field : curve_fields(epoch))
      curves.values.push_back(static_cast<float>(*field));
}

std::vector<VaeEpoch> read_epochs(model::Reader& reader) {
  const auto values =
      reader.tensor("curves", {reader.integer("epochs", 1, VaeShape::max_epochs), curve_count});
  std::vector<VaeEpoch> epochs(values.size() / curve_count);
  auto next = values.begin();
  for (VaeEpoch& epoch : epochs)
    for (double* field : curve_fields(epoch)) *field = *next++;
  return epochs;
}

Result<model::ModelFile> vae_file(const model::ModelFile& state, VaeShape shape,
                                  const VaeDiagnostics& training, MatrixView rows) {
  EncoderWeights weights;
  EncoderBiases biases;
  model::Reader reader(state);
  read_encoder(reader, shape, 2 * shape.latents, weights, biases);
  if (const auto read = reader.finish(); !read) return fail(read);

  model::ModelFile file{.settings = {{"kind", "vae"}}};
  file.set("width", static_cast<double>(shape.width));
  file.set("latents", static_cast<double>(shape.latents));
  file.set("training_rows", static_cast<double>(training.training_rows));
  file.set("validation_rows", static_cast<double>(training.validation_rows));
  file.set("batch", static_cast<double>(training.batch));
  const auto layers = shape.layers();
  for (const VaeLayer& layer : std::span(layers).first(encoder_layers))
    for (const char* part : {".weight", ".bias"})
      file.tensors[layer.name + part] = state.tensors.at(layer.name + part);
  write_epochs(training.epochs, file);
  write_latents(through(weights, biases, rows), file);
  return file;
}

Result<Vae> Vae::load(const model::ModelFile& file) {
  model::Reader reader(file);
  reader.require(file.kind() == "vae", "kind");
  VaeShape shape;
  shape.width = reader.integer("width", 1, VaeShape::max_width);
  shape.latents = reader.integer("latents", 1, VaeShape::max_latents);
  Vae vae;
  read_encoder(reader, shape, shape.latents, vae.weights_, vae.biases_);
  vae.diagnostics_ = read_diagnostics(reader, static_cast<std::int64_t>(shape.latents));
  return reader.finish().transform([&] { return std::move(vae); });
}

Matrix Vae::encode(MatrixView scaled) const { return through(weights_, biases_, scaled); }

}  // namespace malrefine::learn
