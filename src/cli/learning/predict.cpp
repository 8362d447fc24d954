#include "cli/learning/predict.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/learning/options.h"
#include "cli/samples.h"
#include "cli/tables/options.h"
#include "refiner/refine.h"

namespace malrefine::cli {
namespace {

struct PredictSettings {
  Sources sources;
  learn::DetectorSource detector;
  evaluate::Predictor predictor;
  FeatureSettings features;
  std::size_t max_length = 0;
  std::string refiner, positive;
  bool refine = false;
  Embedding embedding;
};

// It has one of the two.
struct Model {
  std::unique_ptr<detect::Detector> of_streams;
  std::unique_ptr<detect::FeatureModel> of_features;
};

// The file is read once, as it may be a pipe.
Result<Model> open_model(const PredictSettings& settings) {
  const auto of_streams = [](auto detector) { return Model{std::move(detector)}; };
  if (const auto& function = settings.embedding.of_streams)
    return of_streams(detect::function_detector(function, settings.max_length));
  if (const auto& function = settings.embedding.of_features)
    return Model{.of_features = detect::function_model(function)};
  if (settings.detector.model.empty() || !settings.detector.vocabulary.empty())
    return open_detector(settings.detector, settings.max_length).transform(of_streams);
  const auto content = read_file(settings.detector.model);
  if (!content) return fail(content);
  if (detect::is_stream_model(*content))
    return model::parse(content->bytes).and_then(learn::load_detector).transform(of_streams);
  auto of_features = detect::open_feature_model(*content);
  if (!of_features) return fail(of_features);
  return Model{.of_features = std::move(*of_features)};
}

Status predict_streams(const evaluate::Predictor& predictor, const Sources& sources,
                       const TakeScore& take) {
  const auto job = [&](const std::string& name, const Content& content) {
    return predictor.predict(name, content).transform([&](evaluate::Predictor::Samples&& result) {
      std::vector<Result<Line>> lines;
      for (const auto& [sample, prediction] : std::views::zip(result.samples, result.predictions))
        lines.push_back(prediction.transform([&](const auto& p) {
          return Line{take ? "" : line_of(sample.id, p, !predictor.positive) + '\n', p.unknown};
        }));
      Outcome outcome = outcome_of(result.samples, std::move(lines));
      if (!take) return outcome;
      outcome.output = {};
      outcome.finish = [&take, all = std::move(result)] {
        for (const auto& [sample, prediction] : std::views::zip(all.samples, all.predictions))
          if (prediction) take(sample.id, {*prediction});
        return Result<>{};
      };
      return outcome;
    });
  };
  return run(sources.arguments, sources.options, job);
}

Status predict(const PredictSettings& settings, const CLI::App& command) {
  const std::string& name = settings.detector.name();
  if (name.empty()) throw CLI::RequiredError("--model or --command");
  const auto model = open_model(settings);
  if (!model) return give_up(name, model.error());
  const auto& [of_streams, of_features] = *model;
  if (of_streams)
    refuse_options(command, "--explain --label --version --dialect --zips --samples",
                   "is only for a model of feature vectors");
  const bool refines = settings.refine || !settings.refiner.empty();
  const auto refiner = refines ? refiner::open_refiner(settings.refiner) : nullptr;
  if (!refiner) return give_up(settings.refiner, refiner.error());
  const auto positive = detect::choose_positive(
      of_streams ? of_streams->classes() : of_features->classes(), settings.positive);
  if (!positive && !settings.positive.empty()) return give_up(name, positive.error());
  if (!positive)
    refuse_options(command, "--threshold", "needs a positive class: " + positive.error().message());

  evaluate::Predictor predictor = settings.predictor;
  predictor.detector = of_streams.get();
  predictor.refiner = refiner->get();
  if (positive) predictor.positive = *positive;
  if (of_streams)
    return predict_streams(predictor, settings.sources, settings.embedding.take_score);
  return predict_features(*of_features, predictor, settings.sources, settings.features);
}

}  // namespace

bool prints_for_person() {
  static const bool is_terminal = ::isatty(STDOUT_FILENO) != 0;
  return is_terminal;
}

std::string line_of(std::string_view id, const evaluate::Prediction& prediction,
                    bool names_classes) {
  const bool for_person = prints_for_person();
  const auto& [before, after, unknown] = prediction;
  const auto text_of = [&](const evaluate::Verdict& verdict) {
    if (for_person) return std::format("{:.3f} {}", verdict.score, printable(verdict.name));
    return std::format("{:.6f}{}", verdict.score,
                       names_classes ? "\t" + printable(verdict.name) : "");
  };
  std::string text = printable(id) + (for_person ? ": " : "\t") + text_of(before);
  if (after) {
    const bool changed = after->name != before.name;
    text += for_person
                ? ", refined " + text_of(*after) + (changed ? "  <- the verdict changes" : "")
                : "\t" + text_of(*after) + (changed ? "\tchanged" : "\tsame");
  }
  return text;
}

Action predict_command(CLI::App& command) { return embedded_predict(command, {}); }

Action embedded_predict(CLI::App& command, const Embedding& embedding) {
  const auto settings = std::make_shared<PredictSettings>();
  settings->embedding = embedding;
  settings->features.take_score = embedding.take_score;
  add_detector_source(command, settings->detector);
  command.add_flag("--refine", settings->refine, "Also score each sample once its junk is removed");
  add_refiner(command, "--refiner", settings->refiner);
  command.add_option("--positive", settings->positive, "The class whose probability is the score");
  add_threshold(command, settings->predictor.threshold);
  command.add_flag("--explain", settings->features.explains,
                   "Give each block of features its share of the score");
  add_feature_options(command, settings->features.table);
  add_max_length(command, settings->max_length);
  add_load_options(command, settings->predictor.load);
  add_sources(command, settings->sources);
  return [settings, &command] { return predict(*settings, command); };
}

}  // namespace malrefine::cli
