#include "learn/detectors.h"

#include <format>
#include <ranges>

#include "detect/command.h"
#include "detect/feature_model.h"
#include "detect/malign.h"
#include "detect/onnx.h"
#include "learn/cnn.h"
#include "learn/malconv.h"
#include "learn/tcn.h"

namespace malrefine::learn {
namespace {

struct Kind {
  std::string name;
  Result<model::ModelFile> (*train)(const detect::Training&);
  Result<std::unique_ptr<detect::Detector>> (*load)(const model::ModelFile&);
};

const std::vector<Kind> kinds{{"cnn", train_cnn, load_cnn},
                              {"malconv", train_malconv, load_malconv},
                              {"tcn", train_tcn, load_tcn},
                              {"malign", detect::train_malign, detect::load_malign}};

}  // namespace

std::vector<std::string> architectures() {
  return kinds | std::views::transform(&Kind::name) | std::ranges::to<std::vector>();
}

Result<model::ModelFile> train_detector(std::string_view architecture,
                                        const detect::Training& training) {
  return std::ranges::find(kinds, architecture, &Kind::name)->train(training);
}

Result<std::unique_ptr<detect::Detector>> load_detector(const model::ModelFile& file) {
  const auto kind = std::ranges::find(kinds, file.kind(), &Kind::name);
  if (kind != kinds.end()) return kind->load(file);
  return fail(std::format("the model is of the kind {:?}, which is no detector", file.kind()),
              "give a file that `train detector` wrote");
}

Result<std::unique_ptr<detect::Detector>> open_detector(const DetectorSource& source,
                                                        std::size_t max_length) {
  if (!source.command.empty()) return detect::command_detector(source.command, max_length);
  if (!source.vocabulary.empty())
    return detect::load_onnx(source.model, source.vocabulary, max_length);
  const auto content = read_file(source.model);
  if (!content) return fail(content);
  if (detect::is_stream_model(*content))
    return model::parse(content->bytes).and_then(load_detector);
  const auto of_features = detect::open_feature_model(*content);
  if (!of_features) return fail(of_features);
  return fail("the model reads feature vectors, and junk is inserted into opcode streams",
              "measure it with `audit DATA --model`; for an ONNX model of mnemonics, pass "
              "--vocabulary FILE");
}

}  // namespace malrefine::learn
