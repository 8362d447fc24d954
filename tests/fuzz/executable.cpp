// PE and ELF files.
#include "exercise.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  malrefine::fuzz::exercise(std::as_bytes(std::span(data, size)), {});
  return 0;
}
