#include "binary/builder.h"

#include <algorithm>
#include <array>
#include <format>

#include "binary/sort.h"

namespace malrefine {
namespace {

// The densest ordinary files, 32-bit libraries with a CFI row for each push, use under half of
// this.
constexpr std::uint64_t budget_per_byte = 8;
constexpr std::uint64_t least_budget = 1 << 20;

// Sorts, then drops each item that `absorb(previous, item)` has folded into the one before it.
template <class T>
void sort_and_fold(std::vector<T>& items, auto key, auto absorb) {
  sort_by_address(items, key);
  std::size_t kept = 0;
  for (T& item : items) {
    if (kept > 0 && absorb(items[kept - 1], item)) continue;
    if (&items[kept] != &item) items[kept] = std::move(item);
    ++kept;
  }
  items.resize(kept);
}

template <class T>
void keep_first(std::vector<T>& items, Address T::* key) {
  sort_and_fold(items, key, [&](const T& a, const T& b) { return a.*key == b.*key; });
}

// What two tables say of one address.
Entry::Kind combine(Entry::Kind a, Entry::Kind b, Format format) {
  using enum Entry::Kind;
  const auto [stronger, weaker] = std::minmax(a, b);
  if (stronger != declared) return stronger;
  if (weaker == label) return label;  // a split-off part that starts with a landing pad
  return weaker == pointer && format == Format::pe ? function : declared;  // an export that is code
}

bool absorb_function(FunctionRange& previous, FunctionRange& next) {
  if (next.begin >= previous.end) return false;
  next.end = std::max(previous.end, next.end);
  next.handler = std::max(previous.handler, next.handler);
  next.fixed_frame |= previous.fixed_frame;
  if (const auto gap = next.begin - previous.begin; previous.prologue_size > gap)
    next.prologue_size = std::max<std::uint16_t>(next.prologue_size, previous.prologue_size - gap);
  if (next.begin > previous.begin) {
    previous.end = next.begin;
    return false;
  }
  next.parent = std::max(previous.parent, next.parent);
  previous = next;
  return true;
}

}  // namespace

std::unexpected<Error> truncated(const std::string& detail) {
  return fail("the file is truncated: " + detail, "copy or extract the sample again");
}

std::unexpected<Error> damaged(const std::string& detail) {
  return fail("the file is damaged: " + detail,
              "get an intact copy, or extract the code and pass --raw x86 or --raw x64");
}

std::unexpected<Error> other_architecture(const std::string& name) {
  return fail("its architecture is " + name, "only x86 and x64 code can be analysed");
}

ImageBuilder::ImageBuilder(Bytes bytes)
    : Image{.file = bytes}, budget_(budget_per_byte * bytes.size() + least_budget) {}

void ImageBuilder::split_at(Address address) {
  const Section* const found = section_at(address);
  if (!found || found->address == address) return;
  const auto head = sections.begin() + (found - sections.data());
  Section tail = *head;
  head->size = address - head->address;
  tail.address = address;
  tail.offset += head->size;
  tail.size -= head->size;
  sections.insert(head + 1, std::move(tail));
}

void ImageBuilder::map(Section section) {
  if (section.size == 0) return;
  last_code_ = {};
  const Address end = section.address + section.size;
  split_at(section.address);
  split_at(end);
  const auto from = [&](Address address) {
    return std::ranges::lower_bound(sections, address, {}, &Section::address);
  };
  const auto place = sections.erase(from(section.address), from(end));
  sections.insert(place, std::move(section));
}

bool ImageBuilder::is_code(Address address) const {
  if (last_code_.contains(address)) return true;
  const Section* const section = section_at(address);
  if (!section || !section->executable) return false;
  last_code_ = {section->address, section->address + section->size};
  return true;
}

bool ImageBuilder::claim_code(Address address) {
  if (is_code(address)) return true;
  const Section* const section = section_at(address);
  if (!section || std::ranges::none_of(runnable, [&](auto part) { return part.contains(address); }))
    return false;
  return sections[section - sections.data()].executable = true;
}

void ImageBuilder::warn(std::string warning) {
  if (!std::ranges::contains(warnings, warning)) warnings.push_back(std::move(warning));
}

void ImageBuilder::distrust_unwind_data(std::string_view table) {
  if (std::exchange(unwind_data_lost_, true)) return;
  warn(std::format("{} is damaged, so an exception handler may resume anywhere", table));
}

// Where two relocations rewrite one place, the result is not known.
void ImageBuilder::sort_relocations() {
  sort_and_fold(relocations, &Relocation::address, [](Relocation& a, const Relocation& b) {
    if (a.address != b.address) return false;
    if (a.target != b.target) a.target = 0;
    a.size = std::max(a.size, b.size);
    return true;
  });
}

// A patch to bytes that are loaded twice would change both places, so such bytes count as data.
void ImageBuilder::separate_shared_code() {
  std::vector<Section> by_offset = sections;
  std::erase_if(by_offset, [](const Section& s) { return !s.executable && s.name == "headers"; });
  std::ranges::stable_sort(by_offset, {}, &Section::offset);
  const auto end_of = [](const Section* s) { return s ? s->offset + s->size : 0; };
  std::array<const Section*, 2> furthest{};  // of the data and of the code so far
  for (const Section& section : by_offset) {
    for (const Section* const other : furthest) {
      if (section.offset >= end_of(other) || !(section.executable || other->executable)) continue;
      Section shared = section;
      shared.size = std::min(section.size, end_of(other) - section.offset);
      shared.executable = false;
      add_data(other->address + (section.offset - other->offset), shared.size);
      add_data(shared.address, shared.size);
      if (other->executable) map(std::move(shared));
      warn("some code is loaded at a second address too, and is treated as data");
    }
    auto& last = furthest[section.executable];
    if (end_of(&section) > end_of(last)) last = &section;
  }
}

void ImageBuilder::settle_functions() {
  const auto settle = [&] {
    std::erase_if(functions, [&](const auto& f) { return f.end <= f.begin || !is_code(f.begin); });
    sort_and_fold(functions, &FunctionRange::begin, absorb_function);
  };
  settle();
  sort_by_address(symbol_ranges, &AddressRange::begin);
  const std::size_t stated = functions.size();
  for (std::size_t next = 0; const AddressRange& range : symbol_ranges) {
    while (next < stated && functions[next].end <= range.begin) ++next;
    if (next == stated || functions[next].begin >= range.end) functions.push_back({range});
  }
  if (unwind_data_lost_) {
    for (const Section& section : sections) {
      functions.push_back(
          {{section.address, section.address + section.size}, FunctionRange::Handler::opaque});
    }
  }
  if (functions.size() != stated) settle();
}

// Keeps the parts of the tables that lie in executable sections.
void ImageBuilder::settle_data() {
  std::erase_if(data, [](const AddressRange& range) { return range.end <= range.begin; });
  sort_and_fold(data, &AddressRange::begin, [](AddressRange& a, const AddressRange& b) {
    if (b.begin > a.end) return false;
    a.end = std::max(a.end, b.end);
    return true;
  });
  std::vector<AddressRange> inside;
  for (const Section& section : sections) {
    if (!section.executable) continue;
    const Address end = section.address + section.size;
    for (auto it = std::ranges::upper_bound(data, section.address, {}, &AddressRange::end);
         it != data.end() && it->begin < end; ++it)
      inside.push_back({std::max(it->begin, section.address), std::min(it->end, end)});
  }
  data = std::move(inside);
}

Result<Image> ImageBuilder::finish() && {
  if (budget_ == 0) return damaged("its tables describe far more than a file of its size can hold");

  separate_shared_code();
  settle_functions();
  settle_data();
  sort_relocations();
  keep_first(imports, &Import::slot);
  std::erase_if(symbols, [&](const Symbol& s) { return s.name.empty() || !is_code(s.address); });
  keep_first(symbols, &Symbol::address);
  sort_by_address(unwind_rows, &UnwindRow::address);
  std::erase_if(entries, [&](const Entry& entry) { return !is_code(entry.address); });
  sort_and_fold(entries, &Entry::address, [&](Entry& a, const Entry& b) {
    if (a.address == b.address) a.kind = combine(a.kind, b.kind, format);
    return a.address == b.address;
  });
  return std::move(static_cast<Image&>(*this));
}

}  // namespace malrefine
