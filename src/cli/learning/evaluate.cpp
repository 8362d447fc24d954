#include "evaluate/evaluate.h"

#include "cli/commands.h"
#include "cli/learning/embedding.h"
#include "cli/learning/options.h"
#include "refiner/refine.h"
#include "report/evaluation.h"

namespace malrefine::cli {
namespace {

struct EvaluateSettings {
  DataSource data;
  learn::DetectorSource detector;
  std::string refiner, output;
  evaluate::Settings experiment;
  Embedding embedding;
};

Result<std::unique_ptr<detect::Detector>> own_detector(const EvaluateSettings& settings) {
  if (const auto& function = settings.embedding.of_streams)
    return detect::function_detector(function, settings.data.max_length());
  return open_detector(settings.detector, settings.data.max_length());
}

Status run_evaluation(EvaluateSettings settings) {
  const bool has_own = !settings.detector.name().empty();
  const auto detector = has_own ? own_detector(settings) : nullptr;
  if (!detector) return give_up(settings.detector.name(), detector.error());
  const auto refiner = settings.refiner.empty() ? nullptr : refiner::open_refiner(settings.refiner);
  if (!refiner) return give_up(settings.refiner, refiner.error());
  settings.data.options.read.code.keep_file = has_own && (*detector)->reads_whole_files();

  evaluate::Settings& experiment = settings.experiment;
  if (experiment.detectors.empty() && !has_own) experiment.detectors = learn::architectures();
  experiment.max_length = settings.data.max_length();
  experiment.epochs = settings.data.epochs;
  experiment.seed = settings.data.seed;
  experiment.own_detector = detector->get();
  experiment.own_refiner = refiner->get();
  experiment.model_folder = settings.output + "/models";
  experiment.tell = [](const std::string& stage) { tell("evaluate", stage); };

  Status status = Status::done;
  const auto results = load(settings.data, status).and_then([&](data::Dataset&& dataset) {
    return evaluate::evaluate(std::move(dataset), experiment);
  });
  if (!results) return give_up(settings.data.paths.front(), results.error());
  if (const auto saved = evaluate::save_results(*results, settings.output); !saved)
    status = give_up(settings.output, saved.error());
  for (const auto& result : *results) {
    print(report::evaluation_tables(result) + '\n');
    if (const auto& take = settings.embedding.take_results) take(result.dump());
  }
  for (const auto& [name, message] : results->front().at("failures").items()) {
    const auto text = message.get<std::string>();  // an Error's message
    const std::size_t cut = text.find("; ");
    status = leave_out(name, {text.substr(0, cut), text.substr(cut + 2)});
  }
  return status;
}

}  // namespace

Action evaluate_command(CLI::App& command) { return embedded_evaluate(command, {}); }

Action embedded_evaluate(CLI::App& command, const Embedding& embedding) {
  const auto settings = std::make_shared<EvaluateSettings>();
  settings->embedding = embedding;
  auto& experiment = settings->experiment;
  const auto add_list = [&](const char* name, auto& values, const char* help) {
    return command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  };
  const auto one_of = [](const auto& names) {
    return CLI::IsMember(std::vector<std::string>(names.begin(), names.end()), CLI::ignore_case);
  };
  command.add_option("-o,--output", settings->output, "The folder for the results and the models")
      ->required();
  add_list("--positive", experiment.positives, "The class to detect; several are taken in turn");
  add_list("--detectors", experiment.detectors,
           "Those to train; all four, unless you bring your own")
      ->transform(one_of(learn::architectures()));
  add_detector_source(command, settings->detector);
  command.add_option("--refiner", settings->refiner, "A trained refiner to measure too");
  command.add_option("--splits", experiment.splits, "How often to split the data anew")
      ->check(CLI::Range(1, 100).description(""))
      ->capture_default_str();
  add_list("--attacks", experiment.attacks, "How to insert junk; the first is measured in full")
      ->transform(one_of(evaluate::attack_names));
  add_list("--budgets", experiment.budgets, "The shares of blocks that an attack may touch")
      ->check(between(1e-6, 1))
      ->capture_default_str();
  command
      .add_option("--queries", experiment.queries,
                  "The scores that an attack may ask for, for one sample")
      ->check(CLI::Range(2, 100'000).description(""))
      ->capture_default_str();
  add_list("--skip", experiment.skipped, "Defences to leave out, to save time")
      ->transform(one_of(evaluate::costly_defences));
  command.add_flag("--on-validation", experiment.on_validation,
                   "Measure on validation data, to choose settings");
  add_threshold(command, experiment.threshold);
  add_refiner_options(command, experiment.refiner);
  add_data_options(command, settings->data);
  return [settings] { return run_evaluation(*settings); };
}

}  // namespace malrefine::cli
