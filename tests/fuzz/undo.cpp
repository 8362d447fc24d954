// Undo files. An input is the text of one, a zero byte, and the cleaned copy to restore.
#include "patch/undo.h"

#include "target.h"

using namespace malrefine;

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes input = std::as_bytes(std::span(data, size));
  const Bytes text = input.first(std::min(as_text(input).find('\0'), size));
  const Bytes cleaned = input.subspan(std::min(text.size() + 1, size));
  const auto undo = patch::UndoFile::parse(text);
  if (!undo) return 0;
  const auto original = undo->restore("folder/cleaned", cleaned);
  fuzz::require(!original || original->size() == cleaned.size(), "restoring keeps the size");
  return 0;
}
