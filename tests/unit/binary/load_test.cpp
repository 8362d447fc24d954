#include "binary/cursor.h"
#include "binary/sort.h"
#include "sample.h"

namespace malrefine {
namespace {

TEST(Load, ReadsBareCodeOnlyWhenAsked) {
  // clang-format off
  check({.bytes = "\x90\x90\xc3"}, {
      {"no header", [](Sample&) {}, {"not a PE or ELF", "--raw"}},
      {"no bytes", [](Sample& s) { s = {"", {Arch::x86}}; }, {"empty"}},
      {"entered at its base and where asked", [](Sample& s) { s.options = {Arch::x64, 0x10, {0x12}}; },
       {"raw x64 base 10", "code 10+3 from 0", "function 10", "function 12"}},
      {"base 0 is an entry too", [](Sample& s) { s.options = {Arch::x86}; }, {"function 0"}},
      {"entry past the end", [](Sample& s) { s.options = {Arch::x86, 0, {3}}; }, {"--entry 0x3"}},
      {"wraps around", [](Sample& s) { s.options = {Arch::x86, 0xfffffffe}; }, {"--base"}},
  });
  // clang-format on
}

TEST(Image, ReadsPointersAsTheLoaderLeavesThem) {
  const std::string bytes(18, '\1');
  const Image image{.file = as_bytes(bytes),
                    .sections = {{.address = 0x100, .size = bytes.size()}},
                    .relocations = {{0x104, 0x1234, 4}, {0x108, 0, 4}},
                    .imports = {{0x10c}}};
  const struct {
    std::string_view why;
    Address address;
    std::optional<Address> want;
  } cases[] = {
      {"as stored", 0x100, 0x01010101},
      {"relocated", 0x104, 0x1234},
      {"points into another file", 0x108, std::nullopt},
      {"an import slot", 0x10c, std::nullopt},
      {"straddles the end", 0x110, std::nullopt},
      {"before any section", 0xff, std::nullopt},
  };
  for (const auto& [why, address, want] : cases) EXPECT_EQ(image.pointer_at(address), want) << why;
}

TEST(Cursor, ReadsLeb128) {
  const struct {
    std::string_view why, bytes;
    bool is_signed;
    std::optional<std::int64_t> want;
  } cases[] = {
      {"low group comes first", "\x81\x01", false, 129},
      {"sign is extended", "\x7e", true, -2},
      {"cut off", "\x81", false, std::nullopt},
      {"longer than 64 bits need", "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\1", false, {}},
  };
  for (const auto& [why, bytes, is_signed, want] : cases) {
    Cursor cursor(as_bytes(bytes));
    const auto value = static_cast<std::int64_t>(cursor.leb128(is_signed));
    EXPECT_EQ(cursor.ok() ? std::optional(value) : std::nullopt, want) << why;
  }
}

TEST(SortByAddress, AgreesWithAStableSort) {
  using Item = std::pair<Address, int>;
  std::mt19937_64 random(1);
  for (const Address mask : {0x0UL, 0xf0UL, 0x3fffffUL, 0xff0000000f0UL, ~0UL}) {
    std::vector<Item> items(1000);
    for (int order = 0; Item& item : items) item = {random() & mask, order++};
    auto want = items;
    std::ranges::stable_sort(want, {}, &Item::first);
    sort_by_address(items, &Item::first);
    EXPECT_EQ(items, want) << std::hex << mask;
  }
}

}  // namespace
}  // namespace malrefine
