// Output that may be far larger than its input, and so is made and written a part at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace malrefine {

struct Document {
  std::size_t parts = 0;
  // Parts may be asked for in any order, and at the same time.
  std::function<std::string(std::size_t)> render;
};

}  // namespace malrefine
