// Makes the file of each stage from the training rows. Each stage needs the ones before it loaded.
#pragma once

#include <optional>

#include "audit/fitted.h"

namespace malrefine::audit {

// The names of the parts of the files. A head is named for the probe that it never saw.
[[nodiscard]] std::string flow_name(std::optional<perturb::Probe> left_out, std::size_t fold);
[[nodiscard]] std::string forest_name(std::optional<perturb::Probe> left_out, Space space);

class Training {
 public:
  Training(const Samples& samples, const Description& description, const Settings& settings,
           const Fitted& so_far);

  // Of the training rows, and of all else that the models depend on.
  [[nodiscard]] std::string fingerprint() const;

  [[nodiscard]] Result<model::ModelFile> inputs();
  [[nodiscard]] Result<model::ModelFile> probes();
  [[nodiscard]] Result<model::ModelFile> components();
  [[nodiscard]] Result<model::ModelFile> encoder(const std::string& checkpoint);
  [[nodiscard]] Result<model::ModelFile> full_forest();
  [[nodiscard]] model::ModelFile escape();  // which `flows` includes
  [[nodiscard]] Result<model::ModelFile> flows();
  [[nodiscard]] Result<model::ModelFile> other_forests();

 private:
  [[nodiscard]] const Matrix& scaled();
  [[nodiscard]] Matrix latents(std::optional<perturb::Probe> probe);
  [[nodiscard]] std::vector<std::optional<perturb::Probe>> heads() const;
  [[nodiscard]] Result<std::string> boosted(MatrixView rows, unsigned threads) const;

  const Samples& samples_;
  const Description& description_;
  const Fitting& fitting_;
  const Listener& listener_;
  const Fitted& fitted_;
  std::vector<std::size_t> rows_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::uint8_t> is_malicious_;
  Matrix scaled_;  // made when it is first needed
};

struct Stage {
  const char* name;
  std::function<Result<model::ModelFile>(const std::string& checkpoint)> make;
  Result<> (*load)(const model::ModelFile&, Fitted&);
};

// In order. `training` is null if they are only to be loaded.
[[nodiscard]] std::vector<Stage> stages_of(Training* training);
[[nodiscard]] Result<> load_escape(const model::ModelFile& file, Fitted& fitted);

}  // namespace malrefine::audit
