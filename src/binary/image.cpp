#include "binary/image.h"

#include <algorithm>

#include "binary/cursor.h"

namespace malrefine {
namespace {

// The last item that starts at or before `address`.
template <class T>
const T* last_from(const std::vector<T>& items, Address address, auto start) {
  const auto after = std::ranges::upper_bound(items, address, {}, start);
  return after == items.begin() ? nullptr : &after[-1];
}

template <class T>
const T* exactly_at(const std::vector<T>& items, Address address, Address T::* start) {
  const T* const item = last_from(items, address, start);
  return item && item->*start == address ? item : nullptr;
}

}  // namespace

std::string_view name_of(Format format) {
  return format == Format::pe ? "pe" : format == Format::elf ? "elf" : "raw";
}

std::string_view name_of(Arch arch) { return arch == Arch::x64 ? "x64" : "x86"; }

const Section* Image::section_at(Address address) const {
  const auto* const section = last_from(sections, address, &Section::address);
  return section && address - section->address < section->size ? section : nullptr;
}

const FunctionRange* Image::function_at(Address address) const {
  const auto* const function = last_from(functions, address, &FunctionRange::begin);
  return function && function->contains(address) ? function : nullptr;
}

const Import* Image::import_at(Address slot) const {
  return exactly_at(imports, slot, &Import::slot);
}

const Symbol* Image::symbol_at(Address address) const {
  return exactly_at(symbols, address, &Symbol::address);
}

Bytes Image::bytes_at(Address address) const {
  const auto* const section = section_at(address);
  if (!section) return {};
  return file.subspan(section->offset, section->size).subspan(address - section->address);
}

std::optional<Address> Image::pointer_at(Address address) const {
  if (const auto* const relocation = exactly_at(relocations, address, &Relocation::address)) {
    if (relocation->target == 0 || relocation->size != word_size()) return std::nullopt;
    return relocation->target;
  }
  if (import_at(address)) return std::nullopt;
  Cursor cursor(*this, address);
  const Address value = cursor.word(word_size());
  return cursor.ok() ? std::optional(value) : std::nullopt;
}

}  // namespace malrefine
