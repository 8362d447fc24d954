// The latent-stability paper's experiment, on the user's data and beside the user's model.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "audit/settings.h"

namespace malrefine::audit {

inline constexpr unsigned results_schema = 1;  // of results.json

// Writes the models, the tables and results.json into the output folder, and gives the results.
[[nodiscard]] Outcome<nlohmann::ordered_json> run(Settings settings);

}  // namespace malrefine::audit
