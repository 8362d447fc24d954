// The fitted models of an audit, a file for each stage. A run that was killed goes on from the
// stages that it had finished, and a later one can apply them all to new samples.
#pragma once

#include <functional>
#include <string>

#include "audit/settings.h"
#include "base/stopwatch.h"
#include "model/model_file.h"

namespace malrefine::audit {

class Stages {
 public:
  // The fingerprint covers all that the models depend on. With none, the stages are only read, and
  // must all come from one run.
  Stages(const std::string& audit_folder, std::string fingerprint, const Listener& listener);

  // `make` gets a path for checkpoints.
  using Make = std::function<Result<model::ModelFile>(const std::string& checkpoint)>;
  [[nodiscard]] Result<model::ModelFile> get(const std::string& name, const Make& make);

  [[nodiscard]] const std::string& folder() const { return folder_; }

 private:
  [[nodiscard]] Result<model::ModelFile> stored(const std::string& name);

  std::string folder_, fingerprint_;
  bool only_reads_;
  const Listener& listener_;
};

// Tells how long a stage took.
void tell_time(const Listener& listener, std::string_view stage, const Stopwatch& stopwatch);

}  // namespace malrefine::audit
