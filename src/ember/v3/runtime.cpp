// What debuggers and the runtime read: debug entries, thread-local storage and unwind data.
#include <algorithm>
#include <array>

#include "ember/v3/directories.h"

namespace malrefine::ember::v3 {
namespace {

struct DebugEntry {
  std::uint32_t characteristics, timestamp, version, type, size, address, offset;
};

void check_debug_data(Image& image, const DebugEntry& entry) {
  constexpr std::uint32_t code_view = 2, miscellaneous = 4, more_characteristics = 20;
  const Bytes data = clip(image.file(), entry.offset, entry.size);
  if (entry.type == code_view) {
    if (as_text(data).starts_with("RSDS")) image.holds(data, std::max(entry.size, 24U));
    if (as_text(data).starts_with("NB10")) image.holds(data, std::max(entry.size, 16U));
  } else if (entry.type == miscellaneous) {
    if (image.holds(data, 12) && data[8] <= std::byte{1}) image.holds(data, entry.size);
  } else if (entry.type == more_characteristics && data.size() < 4) {
    image.reject("a debug entry is cut short");
  }
}

struct Function {
  std::uint32_t begin, end, unwind;
};

constexpr std::size_t max_functions = 1 << 23;

// The warning, if any, for `count` two-byte slots of unwind operations at the start of `slots`.
std::optional<Warning> fault_in_operations(Bytes slots, std::size_t count) {
  constexpr unsigned large_allocation = 1, epilogue = 6;
  constexpr std::array<std::uint8_t, 16> lengths{1, 2, 1, 1, 2, 3, 1, 0, 2, 3, 1};
  bool has_epilogue = false;
  for (std::size_t slot = 0; slot < count;) {
    const auto code = std::to_integer<unsigned>(slots[(2 * slot) + 1]);
    const unsigned operation = code % 16, operand = code / 16;
    if (lengths[operation] == 0) return Warning::unknown_unwind_code;
    slot += lengths[operation];
    if (operation == large_allocation && operand != 0) ++slot;
    if (operation == epilogue && !std::exchange(has_epilogue, true) && operand % 2 == 0) ++slot;
    if (2 * slot > slots.size()) return Warning::directory_failed;
  }
  return std::nullopt;
}

class UnwindChecker {
 public:
  explicit UnwindChecker(Image& image) : image_(image) {}

  void check(pe::Directory directory) {
    std::optional<Warning> fault;
    for (std::uint64_t index = 0; !fault && index < directory.size / sizeof(Function); ++index) {
      if (index == max_functions) return image_.mark("more functions than the limit of 8388608");
      fault = add_function(directory.address + (index * sizeof(Function)));
    }
    if (fault) image_.warn(*fault);
    if (fault != Warning::directory_failed) check_chains();
  }

 private:
  // Any warning ends the walk.
  std::optional<Warning> add_function(std::uint64_t rva) {
    const auto bytes = image_.bytes_at(rva, sizeof(Function));
    if (!bytes) return Warning::directory_failed;
    const auto function = pe::read<Function>(*bytes, 0);
    if (!function) return Warning::short_structure;
    if (function->unwind % 2 == 0)
      if (const auto fault = add_unwind_info(function->unwind)) return fault;
    starts_.push_back(function->begin);
    return std::nullopt;
  }

  std::optional<Warning> add_unwind_info(std::uint32_t rva) {
    constexpr unsigned is_chained = 4;
    const Bytes rest = image_.bytes_at(rva, UINT64_MAX).value_or(Bytes{});
    if (rest.size() < 4) return Warning::directory_failed;
    const unsigned version = std::to_integer<unsigned>(rest[0]) % 8;
    const unsigned flags = std::to_integer<unsigned>(rest[0]) / 8;
    const auto count = std::to_integer<std::size_t>(rest[2]);
    const std::size_t trailer = 4 + (2 * (count + (count % 2)));
    const auto info = slice(rest, 0, trailer + (flags != 0 ? 4 : 0));
    if (!info) return std::nullopt;  // pefile passes over it in silence
    if (version != 1 && version != 2) return Warning::unknown_unwind_version;
    image_.afford(count);
    const auto fault = fault_in_operations(info->subspan(4), count);
    if (!fault && (flags & is_chained) != 0)
      chains_.emplace_back(rva, read_le<std::uint32_t>(*info, trailer).value_or(0));
    return fault;
  }

  void check_chains() {
    if (chains_.empty()) return;
    if (!std::ranges::is_sorted(starts_)) std::ranges::sort(starts_);
    std::ranges::sort(chains_);
    for (std::size_t index = 0; index < chains_.size(); ++index) {
      if (!std::ranges::binary_search(starts_, chains_[index].second)) {
        image_.warn(Warning::chained_function_missing);
      } else if (index > 0 && chains_[index] == chains_[index - 1]) {
        image_.warn(Warning::chained_unwind_shared);
      }
    }
  }

  Image& image_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> chains_;  // unwind data, parent's start
};

}  // namespace

void check_debug_entries(Image& image, pe::Directory directory) {
  for (std::uint64_t index = 0; index < directory.size / sizeof(DebugEntry); ++index) {
    const auto entry = image.read<DebugEntry>(directory.address + (index * sizeof(DebugEntry)),
                                              Warning::debug_entry_unmapped);
    if (!entry) return;
    check_debug_data(image, *entry);
  }
}

void check_tls(Image& image, pe::Directory directory) {
  const std::size_t size = image.headers().is_64() ? 40 : 24;
  const auto bytes = image.bytes_at(directory.address, size);
  if (!bytes) return image.warn(Warning::tls_unmapped);
  image.holds(*bytes, size);
}

void check_unwind_data(Image& image, pe::Directory directory) {
  const std::uint16_t machine = image.headers().coff.machine;
  if (machine == pe::machine_x64 || machine == pe::machine_ia64)
    UnwindChecker(image).check(directory);
}

}  // namespace malrefine::ember::v3
