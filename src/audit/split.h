// Which rows train, which test, and which are held out for the probes.
#pragma once

#include <cstddef>
#include <vector>

namespace malrefine::audit {

struct Split {
  std::vector<std::size_t> train, test, holdout;
};

}  // namespace malrefine::audit
