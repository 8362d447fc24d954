#include "learn/flow.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>

#include "base/host.h"
#include "learn/elementwise.h"
#include "learn/flow_network.h"

namespace malrefine::learn {
namespace {

constexpr const char* flow_kind = "flow";
constexpr std::int64_t max_latents = 4096, max_epochs = 10'000;
constexpr float max_weight = 1e4;  // below this, no feature can overflow

constexpr std::array loss_terms{&FlowLoss::total, &FlowLoss::transition, &FlowLoss::bce,
                                &FlowLoss::residual, &FlowLoss::energy};

model::Shape shape_of(auto... extents) { return {static_cast<std::int64_t>(extents)...}; }

// Few rows need small batches to get enough steps.
std::size_t default_batch(std::size_t rows) { return std::clamp<std::size_t>(rows / 32, 4, 256); }

// The last layers start at zero, so that v is 0 and u is the log-odds of the classes.
void initialise(FlowNetwork& network, const FlowData& data, Random random) {
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if ((i + 1) % FlowNetwork::depth == 0) continue;
    const FlowLayer& layer = network.layers[i];
    const float bound = 1 / std::sqrt(static_cast<float>(layer.inputs));
    for (std::size_t at = layer.first; at < layer.end(); ++at)
      network.parameters[at] = bound * ((2 * random.uniform()) - 1);
  }
  std::array<double, 2> counts{1, 1};
  for (const std::size_t row : data.rows) ++counts[data.positive[row] != 0];
  network.parameters.back() = static_cast<float>(std::log(counts[1] / counts[0]));
}

// Draws for every row, so that flows on different rows see their common ones alike and in one
// order.
std::vector<FlowPath> draw_paths(const FlowData& data, Random random) {
  std::vector<bool> wanted(data.start.rows);
  for (const std::size_t row : data.rows) wanted[row] = true;
  std::vector<std::size_t> order(data.start.rows);
  std::ranges::iota(order, 0);
  random.shuffle(order);
  std::vector<FlowPath> paths;
  paths.reserve(data.rows.size());
  for (const std::size_t row : order) {
    const MatrixView& end = data.ends.empty() ? data.start : random.pick(data.ends);
    const float time = random.uniform();
    if (!wanted[row]) continue;
    paths.push_back({.start = data.start[row].data(),
                     .end = end[row].data(),
                     .time = time,
                     .positive = data.positive[row] != 0});
  }
  return paths;
}

// Returns the loss terms of each epoch.
model::Tensor fit(FlowNetwork& network, const FlowData& data, const FlowOptions& options,
                  Random random) {
  const std::size_t batch = std::min(
      options.batch > 0 ? options.batch : default_batch(data.rows.size()), data.rows.size());
  const auto pass = FlowPass::make(network, batch);
  std::vector<float> gradient(network.parameters.size()), means = gradient, squares = gradient;
  model::Tensor curves{.shape = shape_of(options.epochs, loss_terms.size())};
  std::int64_t step = 0;
  for (std::size_t epoch = 0; epoch < options.epochs; ++epoch) {
    const std::vector<FlowPath> paths = draw_paths(data, random.fork(epoch));
    const std::size_t batches = (paths.size() + batch - 1) / batch;
    FlowLoss sum;
    for (std::size_t i = 0; i < batches; ++i) {
      stop_if_asked();
      const std::size_t begin = paths.size() * i / batches, end = paths.size() * (i + 1) / batches;
      network.pack();
      const FlowLoss loss =
          pass->learn(std::span(paths).subspan(begin, end - begin), options, gradient);
      for (const auto term : loss_terms) sum.*term += loss.*term;
      const double left =
          1 - (static_cast<double>(step) / static_cast<double>(options.epochs * batches));
      adam_update(gradient, ++step, options.rate * left, network.parameters, means, squares);
    }
    for (const auto term : loss_terms)
      curves.values.push_back(static_cast<float>(sum.*term / static_cast<double>(paths.size())));
  }
  return curves;
}

}  // namespace

Result<model::ModelFile> train_flow(const FlowData& data, const FlowOptions& options,
                                    Random random) {
  if (data.rows.empty()) return fail("PINNFlow has no rows to train on", "give more samples");
  if (data.start.width == 0 || data.start.width > max_latents || options.epochs == 0 ||
      options.epochs > max_epochs) {
    return fail("PINNFlow cannot have that many latents or epochs",
                "choose 1 to " + std::to_string(max_latents) + " latents and 1 to " +
                    std::to_string(max_epochs) + " epochs");
  }
  FlowNetwork network(data.start.width, Precision::fastest);
  initialise(network, data, random.fork(0));

  model::ModelFile file{.settings = {{"kind", flow_kind}}};
  file.set("latents", static_cast<double>(network.latents));
  file.set("epochs", static_cast<double>(options.epochs));
  file.tensors["curves"] = fit(network, data, options, random.fork(1));
  for (const FlowLayer& layer : network.layers) {
    file.tensors[layer.name + ".weight"] = {
        .shape = shape_of(layer.outputs, layer.inputs),
        .values = {std::from_range, layer.weights(network.parameters)}};
    file.tensors[layer.name + ".bias"] = {
        .shape = shape_of(layer.outputs),
        .values = {std::from_range, layer.bias(network.parameters)}};
  }
  if (!Flow::load(file))
    return fail("the training of PINNFlow diverged", "lower its learning rate");
  return file;
}

Result<Flow> Flow::load(const model::ModelFile& file) {
  model::Reader reader(file);
  reader.require(file.kind() == flow_kind, "kind");
  auto network =
      std::make_shared<FlowNetwork>(reader.integer("latents", 1, max_latents), Precision::single);
  const auto read = [&](const std::string& name, const model::Shape& shape, std::span<float> out) {
    std::ranges::copy(reader.tensor(name, shape), out.begin());
    reader.require(
        std::ranges::all_of(out, [](float weight) { return std::abs(weight) <= max_weight; }),
        name);
  };
  for (const FlowLayer& layer : network->layers) {
    read(layer.name + ".weight", shape_of(layer.outputs, layer.inputs),
         layer.weights(network->parameters));
    read(layer.name + ".bias", shape_of(layer.outputs), layer.bias(network->parameters));
  }
  const std::int64_t epochs = reader.integer("epochs", 1, max_epochs);
  const std::span<const float> curves =
      reader.tensor("curves", shape_of(epochs, loss_terms.size()));
  if (const auto read_all = reader.finish(); !read_all) return fail(read_all);

  network->pack();
  Flow flow;
  flow.network_ = std::move(network);
  flow.curves_.resize(epochs);
  for (std::size_t i = 0; i < curves.size(); ++i)
    flow.curves_[i / loss_terms.size()].*loss_terms[i % loss_terms.size()] = curves[i];
  return flow;
}

std::size_t Flow::latents() const { return network_->latents; }

Matrix Flow::features(MatrixView z) const {
  assert(z.width == latents());
  constexpr std::size_t band = 32;  // few enough rows to stay in the cache
  Matrix out(z.rows, feature_names.size());
  const auto pass = FlowPass::make(*network_, band);
  for (std::size_t first = 0; first < z.rows; first += band) {
    pass->features(z.between(first, std::min(first + band, z.rows)),
                   std::span(out.values).subspan(first * out.width));
  }
  return out;
}

}  // namespace malrefine::learn
