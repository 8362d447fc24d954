// One of the audit's representations by itself, as a step before a detector of the user's own.
// Unlike an audit, it learns from all rows, and keeps few of them: the donors of one probe.
#pragma once

#include "audit/settings.h"
#include "model/model_file.h"

namespace malrefine::audit {

// `space` is a name from results.json. Only the spaces with a flow need labels.
[[nodiscard]] Result<model::ModelFile> fit_representation(const Settings& settings,
                                                          std::string_view space);

[[nodiscard]] Result<Matrix> represent(const model::ModelFile& file, MatrixView raw);

}  // namespace malrefine::audit
