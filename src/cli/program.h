// What the three programs share. Loading libtorch takes fifty times as long as scanning a small
// file, so `malrefine` does without it, and hands the commands that need it over to
// `malrefine-learn`. Likewise, `malrefine-features` has the command that needs only Arrow.
#pragma once

#include <functional>
#include <span>

#include "cli/batch.h"

namespace CLI {
class App;
}

namespace malrefine::cli {

using Action = std::function<Status()>;

struct Command {
  const char *name, *description;
  Action (*declare)(CLI::App&) = nullptr;  // none for one that is only to be listed in the help
};

inline constexpr std::array<Command, 4> learning_commands{{
    {"train", "Train a detector or a refiner"},
    {"predict", "Score samples with a detector, before and after refinement"},
    {"evaluate", "Measure how junk fools detectors, and how much refinement recovers"},
    {"audit", "Measure how far a detector moves when its samples are perturbed"},
}};

inline constexpr std::array<Command, 1> feature_commands{{
    {"features", "Write EMBER's feature vectors, from samples, raw records or tables"},
}};

// Returns the exit status.
[[nodiscard]] int run_program(std::span<char*> arguments, std::span<const Command> commands);

}  // namespace malrefine::cli
