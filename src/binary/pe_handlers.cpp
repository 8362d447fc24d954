#include "binary/pe_handlers.h"

#include <algorithm>
#include <unordered_set>

#include "binary/cursor.h"
#include "binary/eh_frame.h"

namespace malrefine {
namespace {

using Kind = Entry::Kind;

// The numbers of __CxxFrameHandler4: the low one-bits of the first byte count the further bytes.
std::uint32_t read_packed(Cursor& cursor) {
  std::uint32_t value = cursor.u8();
  const int more = std::countr_one(value);
  if (more >= 4) return cursor.u32();
  for (int index = 1; index <= more; ++index) value |= std::uint32_t{cursor.u8()} << 8 * index;
  return value >> (more + 1);
}

// One guess at the format. Each of the public functions says whether the data of a use has it.
class Guess {
 public:
  explicit Guess(ImageBuilder& image) : image_(image) {}

  std::vector<Entry> entries;

  // __C_specific_handler: ranges, each with a filter and a target, or with a __finally block.
  bool scope_table(const HandlerUse& use) {
    Cursor table(image_, use.data);
    const auto count = table.u32();
    return count != 0 && each(table, count, [&] {
             const Address begin = address(table), end = address(table);
             const auto filter = table.u32(), target = table.u32();
             return begin < end && image_.is_code(begin) && image_.is_code(end - 1) &&
                    (filter <= 1 || add(filter, Kind::declared)) && add(target, Kind::label);
           });
  }

  // GCC and Clang for MinGW.
  bool lsda(const HandlerUse& use) {
    return Cursor(image_, use.data).u8() == 0xff &&
           read_lsda(image_, use.data, use.function, entries);
  }

  // __CxxFrameHandler3. A catch block returns where to resume, as a pointer in its own code.
  bool function_info(const HandlerUse& use) {
    Cursor data(image_, use.data);
    Cursor info = follow(data);
    if (!is_new(info)) return true;
    const auto magic = info.u32() & 0x1fffffff;
    const auto state_count = info.u32();
    Cursor states = follow(info);
    const auto try_count = info.u32();
    Cursor tries = follow(info);
    const auto read_try = [&] {
      const auto count = tries.skip(12).u32();
      Cursor catches = follow(tries);
      return each(catches, count, [&] {
        const auto block = catches.skip(12).u32();
        return catches.skip(4).ok() && add(block, Kind::declared);
      });
    };
    return magic >= 0x19930520 && magic <= 0x19930522 && info.ok() &&
           each(states, state_count, [&] { return add(states.skip(4).u32(), Kind::declared); }) &&
           each(tries, try_count, read_try);
  }

  // __CxxFrameHandler4, which has no magic number: flags say which fields are present.
  bool packed_function_info(const HandlerUse& use) {
    enum Flag : std::uint8_t { split = 2, reordered = 4, has_states = 8, has_tries = 16 };
    Cursor data(image_, use.data);
    Cursor info = follow(data);
    const auto flags = info.u8();
    if (flags >= 0x80) return false;
    if (flags & reordered) read_packed(info);
    if ((flags & has_states) && !packed_states(follow(info))) return false;
    if ((flags & has_tries) && !packed_tries(follow(info), use.function)) return false;

    // The map from code to states ties the data to this function.
    Cursor map = follow(info);
    Address at = use.function.begin;
    return info.ok() && each(map, read_packed(map), [&] {
             if (flags & split) return image_.is_code(address(map)) && !follow(map).empty();
             at += read_packed(map);
             read_packed(map);
             return image_.is_code(at - 1) || image_.is_code(at);
           });
  }

 private:
  bool packed_states(Cursor states) {
    if (!is_new(states)) return true;
    return each(states, read_packed(states), [&] {
      const auto action = read_packed(states) & 3;  // none, two kinds of destructor, or a funclet
      const auto code = action == 0 ? 0 : states.u32();
      if (action == 1 || action == 2) read_packed(states);
      return add(code, Kind::declared);
    });
  }

  bool packed_tries(Cursor tries, AddressRange function) {
    return each(tries, read_packed(tries), [&] {
      for (int state = 0; state < 3; ++state) read_packed(tries);
      Cursor catches = follow(tries);
      return each(catches, read_packed(catches), [&] { return packed_catch(catches, function); });
    });
  }

  bool packed_catch(Cursor& record, AddressRange function) {
    enum Flag : std::uint8_t { qualified = 1, typed = 2, has_object = 4, whole_addresses = 8 };
    const unsigned flags = record.u8(), continuations = flags >> 4;
    if (flags & qualified) read_packed(record);
    if (flags & typed) record.u32();
    if (flags & has_object) read_packed(record);
    return continuations <= 2 && add(record.u32(), Kind::declared) &&
           each(record, continuations, [&] {
             const auto start = function.begin - image_.base;
             return add(flags & whole_addresses ? record.u32() : start + read_packed(record),
                        Kind::label);
           });
  }

  bool each(const Cursor& table, std::uint32_t count, auto read_record) {
    for (; count != 0; --count)
      if (!image_.afford(sizeof(Entry)) || !read_record() || !table.ok()) return false;
    return table.ok();
  }

  bool add(std::uint64_t rva, Kind kind) {
    if (rva != 0) entries.push_back({image_.base + rva, kind});
    return rva == 0 || image_.is_code(image_.base + rva);
  }

  Address address(Cursor& field) const { return image_.base + field.u32(); }
  Cursor follow(Cursor& field) const { return {image_, address(field)}; }
  bool is_new(const Cursor& table) { return seen_.insert(table.address()).second; }

  ImageBuilder& image_;
  std::unordered_set<Address> seen_;  // a function shares its tables with all its funclets
};

// __GSHandlerCheck tests the stack cookie and never resumes. Its data is one number, which has no
// shape, so it is known by its code: the same call and `return 1` in every release.
bool only_checks_cookie(const Image& image, Address routine) {
  constexpr std::string_view before{"\x48\x83\xec\x28\x4d\x8b\x41\x38\x48\x8b\xca\x49\x8b\xd1\xe8"};
  constexpr std::string_view after{"\xb8\1\0\0\0\x48\x83\xc4\x28\xc3", 10};
  if (Cursor thunk(image, routine); thunk.u8() == 0xe9) routine += 5 + Address(thunk.read<int>());
  return as_text(image.bytes_at(routine)).starts_with(before) &&
         as_text(image.bytes_at(routine + before.size() + 4)).starts_with(after);
}

}  // namespace

FunctionRange::Handler read_handler_data(ImageBuilder& image, std::span<const HandlerUse> uses) {
  if (only_checks_cookie(image, uses.front().routine)) return FunctionRange::Handler::listed;
  for (const auto format :
       {&Guess::function_info, &Guess::scope_table, &Guess::lsda, &Guess::packed_function_info}) {
    Guess guess(image);
    if (std::ranges::all_of(uses, [&](const HandlerUse& use) { return (guess.*format)(use); })) {
      image.entries.append_range(guess.entries);
      return FunctionRange::Handler::listed;
    }
  }
  return FunctionRange::Handler::opaque;
}

}  // namespace malrefine
