// What is known about each executable byte while code is being discovered.
//
// Facts are only ever added, and the same facts result in any order. So threads add them without
// locks, and a race costs at most some repeated work.
#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "base/zeroed.h"
#include "x86/code_space.h"
#include "x86/decoder.h"

namespace malrefine::x86 {

namespace mark {
inline constexpr std::uint8_t leader = 1;         // starts a block
inline constexpr std::uint8_t entered = 2;        // control may arrive here from anywhere
inline constexpr std::uint8_t called = 4;         // a return address is on top of the stack
inline constexpr std::uint8_t function = 8;       // a function, or a part of one, starts here
inline constexpr std::uint8_t certain = 16;       // is code, whether or not anything leads here
inline constexpr std::uint8_t taken = 32;         // its address is stored or computed somewhere
inline constexpr std::uint8_t data = 64;          // read or written as data
inline constexpr std::uint8_t data_onward = 128;  // the same, for an unknown length
}  // namespace mark

// Where an indirect jump may go.
struct Dispatch {
  enum class Kind : std::uint8_t {
    table,  // to `targets`, and nowhere else
    import,
    pointer,  // to an address that was loaded or passed in, not computed
    unknown,
  };
  Kind kind = Kind::unknown;
  bool open_ended = false;  // a table that the program may change, or whose end is inferred
  std::vector<Position> targets;
  std::vector<AddressRange> tables;
  std::size_t cost = 0;  // of finding and keeping it, in steps over one instruction
};

class Survey {
 public:
  // Beside the instruction's length, in `spans`.
  static constexpr std::uint8_t length_bits = 15, continues = 16, padding = 32, function_end = 64;

  Survey(const Image& loaded, const CodeSpace& positions, Decoder& forms)
      : image(loaded),
        space(positions),
        decoder(forms),
        spans(space.size() + 64),
        marks(space.size() + 64),
        jumps_((space.size() / 64) + 1),
        referenced_((image.file.size() / 8) + 1) {}

  [[nodiscard]] std::uint8_t span(Position at) const {
    return std::atomic_ref(spans[at]).load(std::memory_order_relaxed);
  }
  void add_span(Position at, std::uint8_t bits) const {
    std::atomic_ref(spans[at]).store(span(at) | bits, std::memory_order_relaxed);
  }
  [[nodiscard]] unsigned length(Position at) const { return span(at) & length_bits; }

  [[nodiscard]] bool has(Position at, std::uint8_t any) const {
    return (std::atomic_ref(marks[at]).load(std::memory_order_relaxed) & any) != 0;
  }
  void set(Position at, std::uint8_t bits) const {
    const std::atomic_ref held(marks[at]);
    if ((held.load(std::memory_order_relaxed) & bits) != bits)
      held.fetch_or(bits, std::memory_order_relaxed);
  }
  void mark_data(AddressRange range) const;

  // The instruction at a position, whether or not it has been discovered; no form if invalid.
  [[nodiscard]] Decoded decode(Position at) const {
    const FormId id = decoder.decode(space.bytes_at(at));
    return id == 0 ? Decoded{} : space.at(at, &decoder.form(id));
  }

  // Whether the position lies inside a discovered instruction, after its first byte.
  [[nodiscard]] bool is_interior(Position at) const;

  // The discovered instruction that runs on into this position, or `none`.
  [[nodiscard]] Position previous(Position at) const;

  struct Jump {
    Position from, to;
    const Jump* next = nullptr;
  };
  // The caller keeps `jump` alive and in place.
  void add_jump(Jump& jump) const {
    jump.next = std::atomic_ref(jumps_[jump.to / 64]).exchange(&jump, std::memory_order_relaxed);
  }
  // Sorted. Nothing if more than `most` lead to that neighbourhood.
  [[nodiscard]] std::optional<std::vector<Position>> jumps_to(Position to, unsigned most) const;

  // Addresses that instructions name. One of them ends a table whose length is not known.
  void add_reference(Address address) const;
  [[nodiscard]] bool is_referenced(Address address) const;

  const Image& image;
  const CodeSpace& space;
  Decoder& decoder;
  Zeroed<std::uint8_t> spans;
  Zeroed<std::uint8_t> marks;
  std::map<Position, Dispatch> dispatches;

 private:
  Zeroed<const Jump*> jumps_;        // a list for every 64 positions
  Zeroed<std::uint8_t> referenced_;  // a bit for each byte of the file
};

}  // namespace malrefine::x86
