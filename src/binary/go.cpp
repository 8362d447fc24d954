#include "binary/go.h"

#include <algorithm>

#include "binary/cursor.h"

namespace malrefine {
namespace {

constexpr std::uint32_t go_1_16 = 0xfffffffa, go_1_18 = 0xfffffff0, go_1_20 = 0xfffffff1;

// Since Go 1.26 only the runtime's description of the module says where the code starts. It begins
// with pointers to the table and to its names.
std::optional<Address> find_text_start(ImageBuilder& image, Address table, Address names) {
  constexpr std::uint64_t text_field = 22;
  const unsigned word = image.word_size();
  const auto is_module = [&](Address at) { return image.pointer_at(at + word) == names; };
  for (const Relocation& relocation : image.relocations)
    if (relocation.target == table && is_module(relocation.address))
      return image.pointer_at(relocation.address + text_field * word);
  for (const Section& section : image.sections) {
    if (!section.writable) continue;
    for (Cursor data(image, section.address); !data.empty();)
      if (const Address at = data.address(); data.word(word) == table && is_module(at))
        return image.pointer_at(at + text_field * word);
  }
  return std::nullopt;
}

struct GoFunction {
  FunctionRange range;
  std::string_view name;
  std::uint32_t resume = 0;  // offset of the call that runs the deferred functions
};

// Empty unless a whole, consistent table starts at `table`.
std::vector<GoFunction> read_table(ImageBuilder& image, Address table, int& searches_left) {
  const std::uint64_t word = image.word_size();
  Cursor header(image, table);
  const auto magic = header.u32();
  if ((magic != go_1_16 && magic != go_1_18 && magic != go_1_20) ||
      header.u32() != (word << 24 | 1 << 16))
    return {};
  const bool relative = magic != go_1_16;
  const auto count = header.word(word) & UINT32_MAX;
  Address text = relative ? image.pointer_at(table + 8 + 2 * word).value_or(0) : 0;
  const Address names = table + header.skip(word * (relative ? 2 : 1)).word(word);
  const Address records = table + header.skip(3 * word).word(word);
  const std::uint64_t field = relative ? 4 : word;
  Cursor index = Cursor(image, records).take((2 * count + 1) * field);
  if (!index.ok() || count == 0) return {};
  if (relative && text == 0 && searches_left-- > 0)
    text = find_text_start(image, table, names).value_or(0);
  if (relative && text == 0) return {};

  const auto next_address = [&] {
    const Address at = index.address();
    const auto value = index.word(field);
    return relative ? text + value : image.pointer_at(at).value_or(0);
  };
  const Bytes all_names = image.bytes_at(names);
  std::vector<GoFunction> functions;
  for (Address begin = next_address(); !index.empty();) {
    Cursor record(image, records + index.word(field));
    const Address end = next_address();
    const auto name = record.skip(field).u32(), resume = record.skip(4).u32();
    const bool has_depths = record.u32() != 0;
    if (!record.ok() || end < begin || !image.is_code(begin) || !image.afford(sizeof(GoFunction)))
      return {};
    functions.push_back({{{begin, end}}, name_in(all_names, name), resume});
    functions.back().range.fixed_frame = has_depths;
    begin = end;
  }
  return functions;
}

void add_functions(ImageBuilder& image, const std::vector<GoFunction>& functions) {
  for (auto [range, name, resume] : functions) {
    // The linker's own marks, which are listed like functions.
    if (name == "go.buildid" || name == "go:buildid" || name.starts_with("go:textfips")) {
      image.add_data(range.begin, range.end - range.begin);
      std::erase_if(image.entries, [&](const Entry& e) { return e.address == range.begin; });
      if (!image.afford(image.entries.size())) return;
      continue;
    }
    if (resume != 0 && range.contains(range.begin + resume)) {
      range.handler = FunctionRange::Handler::listed;
      image.add_entry(range.begin + resume, Entry::Kind::label);
    }
    image.functions.push_back(range);
    image.symbols.push_back({range.begin, name});
    image.add_entry(range.begin, Entry::Kind::declared);
  }
}

}  // namespace

void read_go_functions(ImageBuilder& image) {
  // An ELF file with its sections shows whether it is Go, which spares most files the search.
  const auto has = [&](std::string_view name) {
    return std::ranges::contains(image.sections, name, &Section::name);
  };
  if (image.format == Format::elf && has(".text") && !has(".noptrdata")) return;
  int searches_left = 4;
  for (const Section& section : image.sections) {
    if ((section.executable && section.name == ".text") || section.name == ".rsrc") continue;
    const Bytes bytes = image.bytes_at(section.address);
    for (std::uint64_t at = -section.address % 4; at + 8 <= bytes.size(); at += 4) {
      if ((read_le<std::uint64_t>(bytes, at).value_or(0) & 0xfffffffffffff0) != 0x10000fffffff0)
        continue;
      const auto functions = read_table(image, section.address + at, searches_left);
      if (!functions.empty()) return add_functions(image, functions);
    }
  }
}

}  // namespace malrefine
