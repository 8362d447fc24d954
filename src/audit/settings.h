// What the user asks of an audit, and how the audit speaks while it runs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "perturb/probes.h"
#include "table/load.h"

namespace malrefine::detect {
class FeatureModel;
}

namespace malrefine::audit {

// All that the fitted models depend on, beside the data.
struct Fitting {
  std::string positive;
  perturb::ProbeSizes sizes;
  std::size_t latents = 0;  // 0 chooses it by the width
  std::size_t vae_epochs = 40, flow_epochs = 25;
  std::uint64_t seed = 0;
};

struct Opcodes {
  bool wanted = false;  // the features are counts of n-grams
  std::size_t max_length = 3000;
  double junk = 0.05;  // the share of blocks that get some
  std::string refiner;

  bool operator==(const Opcodes&) const = default;
};

struct Listener {
  // Messages are safe to print, and names are not.
  std::function<void(std::string_view name, std::string_view message)> note;
  std::function<void(std::string_view name, const Error& error)> left_out;
};

struct Settings {
  std::vector<std::string> data;
  table::LoadOptions reading;
  Opcodes opcodes;
  std::string output;

  Fitting fitting;
  std::string fitted;  // the folder of an earlier audit, whose models are used as they are

  std::string model;
  std::shared_ptr<const detect::FeatureModel> opened_model;  // if any, `model` is only its name
  double threshold = 0.5;                                    // of that model
  std::vector<double> intensities{0.25, 0.5, 0.75, 1};

  std::vector<std::string> pairs;  // none; or clean, perturbed, and perhaps refined
  std::string pair_map;

  std::optional<double> fail_under;
  std::string baseline;
  Listener listener;
};

// An error, with the name of the input that is at fault.
struct Fault {
  std::string name;
  Error error;
};

template <class T = void>
using Outcome = std::expected<T, Fault>;

template <class T>
[[nodiscard]] std::unexpected<Fault> blame(const std::string& name, const Result<T>& failed) {
  return std::unexpected(Fault{.name = name, .error = failed.error()});
}

}  // namespace malrefine::audit
