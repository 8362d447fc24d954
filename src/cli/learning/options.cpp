#include "cli/learning/options.h"

#include "base/lines.h"
#include "base/text.h"

namespace malrefine::cli {

void add_data_options(CLI::App& command, DataSource& source) {
  command
      .add_option("DATA", source.paths,
                  "Labelled samples: a folder for each class, a folder with a label table, or a "
                  "file of opcode streams")
      ->required()
      ->type_name("");
  command.add_option("--labels", source.options.label_table,
                     "A CSV file of names or hashes, and labels");
  add_max_length(command, source.options.read.code.max_length);
  command.add_option("--epochs", source.epochs, "The most passes over the data")
      ->check(CLI::Range(1, 10'000).description(""));
  command.add_option("--seed", source.seed, "Decides all that is left to chance")
      ->capture_default_str();
  command.add_flag(
      "--refined", source.options.read.code.without_proved,
      "Read executables without their proved junk, for a detector that will only see them so");
  add_password(command, source.options.inputs);
  add_load_options(command, source.options.read.load);
}

std::string samples_kept(std::size_t count, std::size_t duplicates, std::size_t conflicts) {
  std::string message = counted(count, "sample");
  if (duplicates != 0) message += ", without " + counted(duplicates, "duplicate");
  if (conflicts != 0)
    message += std::format(", without {} that differ only in their labels", conflicts);
  return message;
}

Result<data::Dataset> load(const DataSource& source, Status& status) {
  auto dataset = load_dataset(source.paths, source.options);
  if (!dataset) return dataset;
  for (const auto& [name, error] : dataset->problems) status = leave_out(name, error);
  tell(source.paths.front(),
       samples_kept(dataset->streams.size(), dataset->duplicates, dataset->conflicts));
  return dataset;
}

void refuse_options(const CLI::App& command, std::string_view names, const std::string& why) {
  while (!names.empty())
    if (const std::string name(take_word(names)); command.count(name) != 0)
      throw CLI::ValidationError(std::format("{} {}", name, why));
}

void add_max_length(CLI::App& command, std::size_t& max_length) {
  max_length = detect::Training{}.max_length;
  command.add_option("--max-length", max_length, "How many instructions of a sample are read")
      ->check(CLI::Range(8, 1'000'000).description(""))
      ->capture_default_str();
}

void add_detector_source(CLI::App& command, learn::DetectorSource& source) {
  auto* model =
      command.add_option("--model", source.model, "A trained detector: ours, LightGBM's or ONNX");
  command
      .add_option("--vocabulary", source.vocabulary, "The mnemonics of an ONNX model, one a line")
      ->needs(model);
  command
      .add_option("--command", source.command,
                  "A detector as a shell command, which reads streams and prints a score for each")
      ->excludes(model);
}

void add_refiner_options(CLI::App& command, learn::RefinerOptions& options) {
  command
      .add_option("--max-real-removed", options.lookahead.max_real_removed,
                  "Lookahead: the share of real instructions that it may remove")
      ->check(between(0, 1))
      ->capture_default_str();
  command
      .add_option("--memory", options.lookahead.memory_kib,
                  "Lookahead: the most KiB that its memory of clean code may take")
      ->check(CLI::Range(0, 1 << 19).description(""))
      ->capture_default_str();
  command.add_option("--beta", options.paper.beta, "Paper: the weight of the reward for removal")
      ->check(between(0, 1));
}

void add_threshold(CLI::App& command, double& threshold) {
  command.add_option("--threshold", threshold, "The score from which a sample is flagged")
      ->check(between(1e-9, 1 - 1e-9))
      ->capture_default_str();
}

}  // namespace malrefine::cli
