// Opens all that an audit is given, so that a wrong argument is found before any training.
#pragma once

#include "audit/lens.h"
#include "audit/pairs.h"
#include "metrics/average.h"

namespace malrefine::audit {

struct Prepared {
  Data data;
  std::optional<Fitted> fitted;  // by an earlier audit
  std::optional<OwnModel> own_model;
  std::unique_ptr<refiner::Refiner> refiner;  // for opcode streams
  std::optional<Pairs> pairs;
  metrics::Json baseline;
};

[[nodiscard]] Outcome<Prepared> prepare(Settings& settings);

}  // namespace malrefine::audit
