// What all fuzz targets share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <print>

#include "base/bytes.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace malrefine::fuzz {

inline void require(bool holds, std::string_view promise) {
  if (holds) return;
  std::println(stderr, "broken promise: {}", promise);
  std::abort();
}

}  // namespace malrefine::fuzz
