// The function table (.pdata) and unwind information (.xdata) of x64 Windows code.
#include <algorithm>
#include <map>

#include "binary/cursor.h"
#include "binary/pe.h"
#include "binary/pe_handlers.h"

namespace malrefine {
namespace {

constexpr int max_chain = 32;  // as in Windows
constexpr unsigned has_handler = 3, is_chained = 4;

struct Unwind {
  FunctionRange function;
  HandlerUse handler;  // of the range at the end of the chain
};

std::optional<Unwind> read_function(ImageBuilder& image, Cursor record) {
  Unwind unwind;
  for (int depth = 0; depth < max_chain; ++depth) {
    const AddressRange range{image.base + record.u32(), image.base + record.u32()};
    const Address address = image.base + record.u32();
    if (!record.ok()) break;
    if (depth == 0) unwind.function = {range};
    if (depth != 0 && range.begin != unwind.function.begin) unwind.function.parent = range.begin;
    if (address % 2 == 1) {  // stands for another record of the table
      record = Cursor(image, address - 1);
      continue;
    }
    record = Cursor(image, address);
    const unsigned first = record.u8(), version = first & 7, flags = first >> 3;
    const unsigned prologue_size = record.u8(), code_count = record.u8();
    record.skip(1 + 2 * (code_count + code_count % 2));
    if (version != 1 && version != 2) break;
    if (depth == 0) unwind.function.prologue_size = prologue_size;
    if (depth == 0 && image.is_code(address)) image.add_data(address, record.address() - address);
    if (flags & is_chained) continue;
    if (flags & has_handler) unwind.handler = {image.base + record.u32(), record.address(), range};
    if (record.ok()) return unwind;
  }
  return std::nullopt;
}

}  // namespace

void read_pe_unwind_data(ImageBuilder& image, PeLayout::Directory table) {
  constexpr std::size_t record_size = 12;
  struct Routine {
    std::vector<HandlerUse> uses;
    std::vector<std::size_t> functions;
  };
  std::map<Address, Routine> routines;

  const Bytes bytes = image.bytes_at(table.address);
  if (bytes.size() < table.size) image.distrust_unwind_data("the function table (.pdata)");
  Cursor records(bytes.first(std::min<std::size_t>(bytes.size(), table.size)));
  image.functions.reserve(records.rest().size() / record_size);
  while (records.rest().size() >= record_size) {
    const Cursor record = records.take(record_size);
    const auto begin = Cursor(record).u32(), end = Cursor(record).skip(4).u32();
    if (begin == end) continue;  // incremental linking leaves empty records
    const auto unwind = read_function(image, record);
    if (!unwind || end < begin || !image.is_code(image.base + begin)) {
      image.distrust_unwind_data("the function table (.pdata)");
      continue;
    }
    if (unwind->handler.routine != 0) {
      Routine& routine = routines[unwind->handler.routine];
      if (routine.uses.empty() || routine.uses.back().data != unwind->handler.data ||
          routine.uses.back().function.begin != unwind->handler.function.begin)
        routine.uses.push_back(unwind->handler);
      routine.functions.push_back(image.functions.size());
    }
    image.functions.push_back(unwind->function);
    image.add_entry(unwind->function.begin, Entry::Kind::declared);
  }
  for (const auto& [address, routine] : routines) {
    image.add_entry(address, Entry::Kind::function);
    const auto handler = read_handler_data(image, routine.uses);
    for (const auto index : routine.functions) image.functions[index].handler = handler;
  }
}

}  // namespace malrefine
