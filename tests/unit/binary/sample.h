// Small files that are edited in place, and one line of text for each fact that loading them
// yields. A test case is then an edit, with the facts that must and must not follow from it.
#pragma once

#include <gtest/gtest.h>

#include <format>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "binary/load.h"

namespace malrefine {

struct Sample {
  std::string bytes;
  LoadOptions options;

  template <class T>
  Sample& put(std::size_t offset, std::initializer_list<std::int64_t> values) {
    for (const auto value : values) {
      std::memcpy(&bytes.at(offset), &value, sizeof(T));
      offset += sizeof(T);
    }
    return *this;
  }
  using Values = std::initializer_list<std::int64_t>;
  Sample& u8(std::size_t offset, Values values) { return put<std::uint8_t>(offset, values); }
  Sample& u16(std::size_t offset, Values values) { return put<std::uint16_t>(offset, values); }
  Sample& u32(std::size_t offset, Values values) { return put<std::uint32_t>(offset, values); }
  Sample& u64(std::size_t offset, Values values) { return put<std::uint64_t>(offset, values); }
  Sample& text(std::size_t offset, std::string_view value) {
    bytes.replace(offset, value.size(), value);
    return *this;
  }

  [[nodiscard]] std::string facts() const {
    constexpr const char* kinds[] = {"function", "declared", "label", "pointer"};
    constexpr const char* handlers[] = {"none", "listed", "opaque"};
    const auto image = load_image(as_bytes(bytes), options);
    if (!image) return "error " + image.error().message();
    auto all = std::format("{} {} base {:x} got {:x}\n", name_of(image->format),
                           name_of(image->arch), image->base, image->global_offset_table);
    for (const auto& s : image->sections) {
      all += std::format("{} {:x}+{:x} from {:x} {}\n",
                         s.executable ? "code"
                         : s.writable ? "variables"
                                      : "constants",
                         s.address, s.size, s.offset, s.name);
    }
    for (const auto& [address, kind] : image->entries)
      all += std::format("{} {:x}\n", kinds[std::to_underlying(kind)], address);
    for (const auto& f : image->functions) {
      all += std::format("range {:x}-{:x} {} prologue {} parent {:x}{}\n", f.begin, f.end,
                         handlers[std::to_underlying(f.handler)], f.prologue_size, f.parent,
                         f.fixed_frame ? " fixed" : "");
    }
    for (const auto& [address, reg] : image->unwind_rows)
      all += std::format("row {:x} r{}\n", address, reg);
    for (const auto& [address, target, size] : image->relocations)
      all += std::format("relocation {:x}+{} to {:x}\n", address, size, target);
    for (const auto& [slot, name] : image->imports)
      all += std::format("import {:x} {:?}\n", slot, name);
    for (const auto& [address, name] : image->symbols)
      all += std::format("symbol {:x} {}\n", address, name);
    for (const auto& [begin, end] : image->data) all += std::format("data {:x}-{:x}\n", begin, end);
    for (const auto& warning : image->warnings) all += "warning " + warning + '\n';
    if (image->packed) all += "packed " + *image->packed + '\n';
    if (image->checksum_offset) all += std::format("checksum {:x}\n", *image->checksum_offset);
    return all + (image->relocatable ? "relocatable\n" : "") + (image->is_signed ? "signed\n" : "");
  }
};

struct Case {
  std::string_view why;
  std::function<void(Sample&)> edit;
  std::vector<std::string_view> facts;  // one that starts with ! must be absent
};

inline void check(const Sample& original, std::initializer_list<Case> cases) {
  for (const auto& [why, edit, wanted] : cases) {
    Sample sample = original;
    edit(sample);
    const auto facts = sample.facts();
    for (const auto fact : wanted) {
      const bool absent = fact.starts_with('!');
      EXPECT_NE(facts.contains(fact.substr(absent)), absent) << why << ": " << fact << '\n'
                                                             << facts;
    }
    if (facts.starts_with("error")) continue;
    // Whatever a byte of a table is changed to, loading ends, and sections stay inside the file.
    std::mt19937 random(1);
    for (std::size_t at = 0; at < sample.bytes.size(); ++at) {
      if (sample.bytes[at] == 0 && random() % 32 != 0) continue;
      const char saved = std::exchange(sample.bytes[at], static_cast<char>(random()));
      const Bytes file = as_bytes(sample.bytes);
      for (const auto& section : load_image(file, sample.options).value_or(Image{}).sections)
        ASSERT_TRUE(slice(file, section.offset, section.size)) << why << ", byte " << at;
      sample.bytes[at] = saved;
    }
  }
}

}  // namespace malrefine
