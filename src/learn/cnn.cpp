#include "learn/cnn.h"

#include <ATen/core/grad_mode.h>

#include "learn/classifier.h"
#include "learn/trigram_network.h"

namespace malrefine::learn {
namespace {

Layout cnn_layout(std::int64_t opcodes, std::int64_t classes) {
  return trigram_layout(opcodes, /*hidden=*/128, classes);
}

Forward bind(const Parameters& parameters) {
  return [network = TrigramNetwork(parameters)](std::span<const Symbols> samples) {
    if (at::GradMode::is_enabled()) return network.logits(samples);
    std::vector<float> logits;
    for (const Symbols& sample : samples) logits.append_range(network.folded().logits(sample));
    return to_tensor(logits).view({std::ssize(samples), -1});
  };
}

constexpr Architecture cnn{.kind = "cnn",
                           .max_epochs = 20,
                           .min_steps = 450,
                           .patience = 4,
                           .batch_size = 64,
                           .shards = 1,
                           .rate = 1e-3,
                           .layout = cnn_layout,
                           .bind = bind};

}  // namespace

Result<model::ModelFile> train_cnn(const detect::Training& training) {
  return train_classifier(cnn, training);
}

Result<std::unique_ptr<detect::Detector>> load_cnn(const model::ModelFile& file) {
  return load_classifier(cnn, file);
}

}  // namespace malrefine::learn
