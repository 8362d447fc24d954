#include "audit/audit.h"

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/learning/embedding.h"
#include "cli/learning/options.h"
#include "cli/tables/options.h"
#include "report/audit.h"

namespace malrefine::cli {
namespace {

Status run_audit(audit::Settings settings, const Embedding& embedding) {
  if (embedding.of_features) settings.opened_model = detect::function_model(embedding.of_features);
  Status status = Status::done;
  settings.listener = {.note = tell, .left_out = [&](std::string_view name, const Error& error) {
                         status = leave_out(name, error);
                       }};
  const auto results = audit::run(std::move(settings));
  if (!results) return give_up(results.error().name, results.error().error);
  print(report::audit_tables(*results));
  if (embedding.take_results) embedding.take_results(results->dump());
  return results->value("/gate/passed"_json_pointer, true) ? status : Status::gate_failed;
}

}  // namespace

void add_fitting_options(CLI::App& command, audit::Settings& settings, CLI::Option* fitted) {
  auto& [positive, sizes, latents, vae_epochs, flow_epochs, seed] = settings.fitting;
  const auto add = [&](const char* name, auto& value, const char* help) {
    auto* option = command.add_option(name, value, help)->capture_default_str()->group("Fitting");
    return fitted != nullptr ? option->excludes(fitted) : option;  // an earlier audit settled it
  };
  const auto range = [](int least, int most) { return CLI::Range(least, most).description(""); };
  add("--positive", positive, "The class to detect");
  add("--seed", seed, "Decides all that is left to chance");
  add("--latents", latents, "The size of the VAE and of PCA; by default it follows the width")
      ->check(range(2, 256))
      ->check([](const std::string& text) {
        return std::string(std::strtol(text.c_str(), nullptr, 0) % 2 == 0 ? "" : "it must be even");
      })
      ->default_str("");
  add("--epochs", vae_epochs, "Of the VAE")->check(range(1, 10'000));
  add("--flow-epochs", flow_epochs, "Of PINNFlow")->check(range(1, 10'000));
  add("--gaussian", sizes.gaussian, "The deviation of the noise, in scaled space")
      ->check(between(0, perturb::ProbeSizes::most_noise));
  add("--dropout", sizes.dropout, "The share of non-zero features set to zero")
      ->check(between(0, 1));
  add("--injection", sizes.injection, "The share of features given a benign sample's value")
      ->check(between(0, 1));
  add("--centroid", sizes.centroid, "The share of the way to the benign mean")
      ->check(between(0, 1));
  add("--histogram", sizes.histogram, "How much EMBER's histograms are smoothed")
      ->check(between(0, 1));
  add("--max-length", settings.opcodes.max_length, "How many instructions of a stream are counted")
      ->check(range(8, 100'000'000));
}

Action audit_command(CLI::App& command) { return embedded_audit(command, {}); }

Action embedded_audit(CLI::App& command, const Embedding& embedding) {
  const auto settings = std::make_shared<audit::Settings>();
  command
      .add_option("DATA", settings->data,
                  "A labelled feature table, or a labelled folder of executables")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", settings->output, "The folder for the results and the models")
      ->required();
  auto* model = command.add_option("--model", settings->model,
                                   "Your LightGBM or ONNX model, to audit beside ours");
  add_threshold(command, settings->threshold);
  command.get_option("--threshold")->needs(model);
  auto* pairs = command
                    .add_option("--pairs", settings->pairs,
                                "Tables or folders of the same samples, without and with junk")
                    ->expected(2, 3)
                    ->option_text("CLEAN PERTURBED [REFINED]");
  command
      .add_option("--pair-map", settings->pair_map, "A CSV file that says which samples pair up")
      ->needs(pairs);
  command
      .add_option("--intensities", settings->intensities, "Of the probes; 1 is always among them")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(between(0, 1))
      ->capture_default_str();
  command
      .add_option("--fail-under", settings->fail_under,
                  "Exit with 3 if any F1 of the detector is below this")
      ->check(between(0, 1));
  command.add_option("--baseline", settings->baseline,
                     "The folder of an earlier audit, to compare with");
  auto* fitted =
      command.add_option("--fitted", settings->fitted,
                         "The folder of an earlier audit, whose models are applied to DATA");
  command.add_flag("--opcodes", settings->opcodes.wanted,
                   "Audit n-grams of opcode streams, with junk and refined");
  command
      .add_option("--junk", settings->opcodes.junk, "The share of a stream's blocks that get junk")
      ->check(between(1e-6, 1))
      ->capture_default_str();
  add_refiner(command, "--refiner", settings->opcodes.refiner);
  add_table_options(command, settings->reading);
  add_fitting_options(command, *settings, fitted);
  return [settings, embedding] { return run_audit(*settings, embedding); };
}

}  // namespace malrefine::cli
