// What a host (base/host.h) may give to the learning commands, and take from them, that words and
// text cannot carry. All of it may be left empty.
#pragma once

#include "audit/settings.h"
#include "cli/program.h"
#include "detect/function.h"
#include "evaluate/predict_features.h"

namespace CLI {
class Option;
}

namespace malrefine::cli {

using TakeScore = std::function<void(std::string_view id, const evaluate::Scored& scored)>;

struct Embedding {
  // The detector, of which --model is then only the name.
  detect::StreamFunction of_streams;
  detect::RowFunction of_features;

  TakeScore take_score;                                     // in order, in place of each line
  std::function<void(std::string_view json)> take_results;  // of each results.json
};

// As those of commands.h.
[[nodiscard]] Action embedded_predict(CLI::App& command, const Embedding& embedding);
[[nodiscard]] Action embedded_evaluate(CLI::App& command, const Embedding& embedding);
[[nodiscard]] Action embedded_audit(CLI::App& command, const Embedding& embedding);

// Those of `audit`. They exclude the option `fitted`, if there is one.
void add_fitting_options(CLI::App& command, audit::Settings& settings, CLI::Option* fitted);

}  // namespace malrefine::cli
