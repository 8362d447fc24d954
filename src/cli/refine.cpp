#include "refiner/refine.h"

#include "base/host.h"
#include "base/parallel.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/samples.h"

namespace malrefine::cli {
namespace {

struct RefineSettings {
  Sources sources;
  stream::ReadOptions read{.code = {.without_proved = true}};
  std::string model;
  refiner::Options options;
};

Status print_refined(const RefineSettings& settings) {
  const auto model = refiner::open_refiner(settings.model);
  if (!model) return give_up(settings.model, model.error());
  const auto line_of = [&](const stream::Stream& stream) {
    stop_if_asked();
    return refine(stream, **model, settings.options).transform([](const refiner::Refined& refined) {
      Line line{.unknown = refined.unknown, .lost_much = refined.lost_much};
      append_line(line.text, refined.stream);
      return line;
    });
  };
  const auto job = [&](const std::string& name, const Content& content) {
    return read_samples(name, content, settings.read).transform([&](const auto& samples) {
      std::vector<Result<Line>> lines(samples.size());
      parallel_each(samples.size(), 1,
                    [&](std::size_t i) { lines[i] = samples[i].stream.and_then(line_of); });
      return outcome_of(samples, std::move(lines));
    });
  };
  return run(settings.sources.arguments, settings.sources.options, job);
}

}  // namespace

Action refine_command(CLI::App& command) {
  const auto settings = std::make_shared<RefineSettings>();
  add_refiner(command, "--model", settings->model);
  command
      .add_option("--threshold", settings->options.threshold,
                  "Remove what is junk with a higher probability; by default the model's own")
      ->check(between(0, 1));
  command.add_flag("--keep-padding", settings->options.keep_padding, "Keep a compiler's NOPs");
  add_load_options(command, settings->read.load);
  add_sources(command, settings->sources);
  return [settings] { return print_refined(*settings); };
}

}  // namespace malrefine::cli
