// The numbers, their names and their explanations all come from one walk over the columns.
#include "ember/vector.h"

#include "ember/columns.h"
#include "ember/sheet.h"

namespace malrefine::ember {
namespace {

void take_notes(const Record& record, Dialect dialect, Notes notes) {
  std::vector<float> numbers(width_of(record.version));
  Sheet sheet(numbers, notes);
  lay_out(record, dialect, sheet);
}

std::vector<Block> find_blocks(Version version) {
  std::vector<Block> blocks;
  take_notes({.version = version}, Dialect::chars, {.blocks = &blocks});
  return blocks;
}

}  // namespace

void vectorise(const Record& record, Dialect dialect, std::span<float> out) {
  Sheet sheet(out);
  lay_out(record, dialect, sheet);
}

std::vector<HashedText> texts_in_column(const Record& record, Dialect dialect, std::size_t column) {
  std::vector<HashedText> texts;
  take_notes(record, dialect, {.texts = &texts, .column = column});
  return texts;
}

std::vector<std::string> column_names(Version version) {
  std::vector<std::string> names;
  take_notes({.version = version}, Dialect::chars, {.names = &names});
  return names;
}

std::span<const Block> blocks_of(Version version) {
  static const std::vector<Block> v2 = find_blocks(Version::v2), v3 = find_blocks(Version::v3);
  return version == Version::v2 ? v2 : v3;
}

}  // namespace malrefine::ember
