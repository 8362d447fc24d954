#include <unistd.h>

#include <filesystem>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/learning/options.h"
#include "cli/tables/options.h"
#include "data/split.h"
#include "evaluate/cautions.h"
#include "evaluate/classes.h"
#include "evaluate/train_forest.h"
#include "learn/refiners.h"
#include "table/beside.h"
#include "table/distinct.h"

namespace malrefine::cli {
namespace {

struct TrainSettings {
  DataSource data;
  std::string output, architecture = "cnn", positive;
  learn::RefinerOptions refiner;
  table::LoadOptions table;
  detect::BoostOptions boosting{.shows_progress = true};
  bool is_refiner = false;
};

// Found before the training, and not after it.
Result<> check_output(const TrainSettings& settings) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  const fs::path output = fs::absolute(settings.output, unknown);
  if (fs::is_directory(output, unknown) || ::access((output.parent_path() / "").c_str(), W_OK) != 0)
    return fail("the model cannot be written there",
                "name a file in a folder that you may write to");
  const auto is_output = [&](const std::string& path) {
    return fs::equivalent(path, output, unknown);
  };
  // An earlier model may be replaced even in a folder of samples.
  const auto is_model = [](const Content& file) {
    return as_text(file.bytes).starts_with("tree\n") || model::parse(file.bytes).has_value();
  };
  const bool is_other_file = fs::is_regular_file(output, unknown) &&
                             !read_file(output).transform(is_model).value_or(false);
  const auto reads_output = [&](const std::string& path) {
    return is_output(path) || is_output(table::y_name_for(path)) ||
           is_output(table::index_name_for(path)) ||
           (is_other_file && std::ranges::any_of(files_under(path), is_output));
  };
  if (std::ranges::any_of(settings.data.paths, reads_output) ||
      is_output(settings.data.options.label_table))
    return fail("the model would replace its own data", "choose another name for -o");
  return {};
}

Result<model::ModelFile> train_on(data::Dataset dataset, const TrainSettings& settings) {
  if (!settings.positive.empty()) {
    const auto positives = evaluate::merge_classes(dataset, {settings.positive});
    if (!positives) return fail(positives);
  }
  const auto split = data::split(dataset, Random(settings.data.seed), 0.2, 0);
  if (!split) return fail(split);
  dataset.streams = {};
  const detect::Training training{.train = split->train,
                                  .validation = split->validation,
                                  .classes = dataset.classes,
                                  .max_length = settings.data.max_length(),
                                  .whole_files = settings.data.options.read.code.keep_file,
                                  .max_epochs = settings.data.epochs,
                                  .seed = settings.data.seed};
  if (settings.is_refiner) return train_refiner(training, settings.refiner);
  return learn::train_detector(settings.architecture, training);
}

// Tells of the others.
std::vector<std::size_t> distinct_rows(const table::Table& table, const std::string& name) {
  using enum table::Standing;
  const auto standings = table::standings(keys_of(table.rows), table.labels);
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < standings.size(); ++row)
    if (standings[row] == kept) rows.push_back(row);
  const auto count = [&](table::Standing kind) { return std::ranges::count(standings, kind); };
  std::string message = samples_kept(rows.size(), count(duplicate), count(conflict));
  if (count(no_label) != 0) message += std::format(", without {} unlabelled", count(no_label));
  tell(name, message);
  return rows;
}

Status train_on_features(TrainSettings& settings) {
  const std::string& name = settings.data.paths.front();
  settings.table.label_table = settings.data.options.label_table;
  settings.table.inputs = settings.data.options.inputs;
  settings.table.needs_labels = true;
  const auto loaded = table::load(settings.data.paths, settings.table);
  if (!loaded) return give_up(name, loaded.error());
  Status status = Status::done;
  tell_of(name, *loaded, status);
  const auto rows = distinct_rows(loaded->table, name);
  const auto cautions =
      evaluate::cautions(loaded->table, rows, settings.positive, settings.table.label_column);
  if (!cautions) return give_up(name, cautions.error());
  for (const std::string& caution : *cautions) tell(name, caution);
  const auto trained = evaluate::train_forest(loaded->table, rows, settings.positive,
                                              settings.boosting, settings.data.seed);
  if (!trained) return give_up(name, trained.error());
  if (const auto saved = write_atomically(settings.output, as_bytes(trained->text)); !saved)
    return give_up(settings.output, saved.error());
  const auto& measured = trained->validation;
  tell(settings.output, measured ? std::format("lightgbm model, validation AUC {:.4f}, F1 {:.4f}",
                                               measured->auc, measured->f1)
                                 : "lightgbm model, from too few samples to validate");
  return status;
}

Status train_on_streams(TrainSettings& settings) {
  settings.data.options.needs_labels = !settings.is_refiner || settings.refiner.policy == "paper";
  // Packed files share the code of their stub, yet differ to a model of whole files.
  settings.data.options.compares_files = settings.data.options.read.code.keep_file;
  settings.refiner.paper.checkpoint = settings.output + ".checkpoint";

  Status status = Status::done;
  const auto model = load(settings.data, status).and_then([&](data::Dataset&& dataset) {
    return train_on(std::move(dataset), settings);
  });
  if (!model) return give_up(settings.data.paths.front(), model.error());
  if (const auto saved = save(*model, settings.output); !saved)
    return give_up(settings.output, saved.error());
  std::string message = model->kind() + " model";
  for (const char* key : {"epochs", "validation_loss", "beta", "threshold"})
    if (const auto found = model->settings.find(key); found != model->settings.end())
      message += std::format(", {} {:.6}", key, found->second);
  tell(settings.output, message);
  return status;
}

void add_detector_options(CLI::App& command, TrainSettings& settings) {
  std::vector<std::string> architectures = learn::architectures();
  architectures.emplace_back("lightgbm");
  command.add_option("--arch", settings.architecture, "The architecture")
      ->transform(CLI::IsMember(architectures, CLI::ignore_case))
      ->capture_default_str();
  command.add_flag("--whole-files", settings.data.options.read.code.keep_file,
                   "Let MalConv read the first 2 MB of each file, not only its instructions");
  command.add_option("--trees", settings.boosting.trees, "LightGBM: the rounds of boosting")
      ->check(CLI::Range(1, 100'000).description(""))
      ->capture_default_str();
  command.add_option("--leaves", settings.boosting.leaves, "LightGBM: the most leaves in a tree")
      ->check(CLI::Range(2, 131'072).description(""))
      ->capture_default_str();
  command
      .add_option("--learning-rate", settings.boosting.learning_rate,
                  "LightGBM: the weight of each tree")
      ->check(between(1e-6, 1))
      ->capture_default_str();
  add_feature_options(command, settings.table);
}

Status train(TrainSettings& settings, const CLI::App& detector) {
  const bool reads_features = settings.architecture == "lightgbm";
  if (settings.architecture != "malconv")
    refuse_options(detector, "--whole-files", "is only for --arch malconv");
  if (reads_features) {
    refuse_options(detector, "--epochs --max-length --refined --raw --entry",
                   "is not for --arch lightgbm");
  } else {
    refuse_options(detector,
                   "--trees --leaves --learning-rate --label --version --dialect --zips --samples",
                   "is only for --arch lightgbm");
  }
  if (const auto writable = check_output(settings); !writable)
    return give_up(settings.output, writable.error());
  return reads_features ? train_on_features(settings) : train_on_streams(settings);
}

}  // namespace

Action train_command(CLI::App& command) {
  const auto settings = std::make_shared<TrainSettings>();
  auto* detector = command.add_subcommand("detector", "Train a detector on labelled samples");
  add_detector_options(*detector, *settings);

  auto& options = settings->refiner;
  auto* refiner = command.add_subcommand("refiner", "Train a refiner on samples without junk");
  refiner->add_option("--policy", options.policy, "Ours, or the MalRefiner paper's")
      ->transform(CLI::IsMember({"lookahead", "paper"}, CLI::ignore_case))
      ->capture_default_str();
  add_refiner_options(*refiner, options);

  for (CLI::App* form : {detector, refiner}) {
    form->add_option("-o,--output", settings->output, "The model file")->required();
    form->add_option("--positive", settings->positive, "Set this class against all the others");
    add_data_options(*form, settings->data);
  }
  command.require_subcommand(1);
  return [settings, detector, refiner] {
    settings->is_refiner = refiner->parsed();
    return train(*settings, *detector);
  };
}

}  // namespace malrefine::cli
