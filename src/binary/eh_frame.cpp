#include "binary/eh_frame.h"

#include <array>
#include <cstring>
#include <unordered_map>

#include "binary/cursor.h"

namespace malrefine {
namespace {

constexpr std::uint8_t omitted = 0xff;
constexpr std::uint8_t stack_pointer = 4;

// A number in one of the DW_EH_PE encodings. Zero stays zero: it means "none".
Address read_encoded(const Image& image, Cursor& cursor, std::uint8_t encoding) {
  const Address here = cursor.address();
  std::uint64_t value = 0;
  switch (encoding & 0xf) {  // clang-format off
    case 0x0: value = cursor.word(image.word_size()); break;
    case 0x1: value = cursor.leb128(); break;
    case 0x2: value = cursor.u16(); break;
    case 0x3: value = cursor.u32(); break;
    case 0x4: case 0xc: value = cursor.u64(); break;
    case 0x9: value = cursor.leb128(true); break;
    case 0xa: value = std::int64_t{cursor.read<std::int16_t>()}; break;
    case 0xb: value = std::int64_t{cursor.read<std::int32_t>()}; break;
    default: cursor.fail();
  }                                                                            // clang-format on
  if (encoding == 0 && value == 0) return image.pointer_at(here).value_or(0);  // may be relocated
  if (value != 0 && (encoding & 0x70) == 0x10) value += here;
  if ((encoding & 0x70) > 0x10) cursor.fail();  // other bases are not used on x86
  return image.arch == Arch::x86 ? value & UINT32_MAX : value;
}

// One CIE or FDE, without its length.
Cursor take_record(Cursor& records) {
  const std::uint32_t size = records.u32();
  return records.take(size == UINT32_MAX ? records.u64() : size);
}

// What a common information entry says about the FDEs that refer to it.
struct Cie {
  std::uint64_t code_alignment = 1;
  std::uint8_t address_encoding = 0;
  std::uint8_t lsda_encoding = omitted;
  std::uint8_t frame_register = stack_pointer;
  bool augmented = false;
  bool has_personality = false;
  bool signal_frame = false;
};

class FrameReader {
 public:
  explicit FrameReader(ImageBuilder& image) : image_(image) {}

  void read_fde(Cursor record) {
    if (!parse_fde(record)) image_.distrust_unwind_data(".eh_frame");
  }

  // The CIE that `record` refers to, if it is a well-formed one.
  const Cie* cie_of(Cursor& record) {
    const Address here = record.address();
    const Address address = here - record.u32();
    if (!last_ || last_->first != address) {
      const auto [found, is_new] = cies_.try_emplace(address);
      if (is_new) found->second = parse_cie(address);
      last_ = &*found;
    }
    const auto& cie = last_->second;
    return cie ? &*cie : nullptr;
  }

 private:
  std::optional<Cie> parse_cie(Address address) {
    constexpr std::uint64_t cache_entry_size = 64;
    Cursor records(image_, address);
    Cursor record = take_record(records);
    if (!image_.afford(cache_entry_size) || record.u32() != 0 ||
        !image_.afford(record.rest().size()))
      return std::nullopt;
    const auto version = record.u8();
    const auto augmentation = name_in(record.rest());
    record.skip(augmentation.size() + 1 + (augmentation == "eh" ? image_.word_size() : 0));
    Cie cie{.code_alignment = record.leb128(), .augmented = augmentation.starts_with('z')};
    record.leb128();                               // data alignment
    version == 1 ? record.u8() : record.leb128();  // return address column
    Cursor data = record.take(cie.augmented ? record.leb128() : 0);
    for (const char letter : cie.augmented ? augmentation : "") {
      if (letter == 'R') cie.address_encoding = data.u8();
      if (letter == 'L') cie.lsda_encoding = data.u8();
      if (letter == 'S') cie.signal_frame = true;
      if (letter == 'P') cie.has_personality = true, read_encoded(image_, data, data.u8());
    }
    cie.frame_register = run(record, cie, {});
    if ((version != 1 && version != 3) || !data.ok() || !record.ok()) return std::nullopt;
    return cie;
  }

  bool parse_fde(Cursor& record) {
    if (!image_.afford(sizeof(FunctionRange) + record.rest().size())) return false;
    const Cie* const cie = cie_of(record);
    if (!cie) return false;
    FunctionRange function;
    function.begin = read_encoded(image_, record, cie->address_encoding);
    function.end = function.begin + read_encoded(image_, record, cie->address_encoding & 0xf);
    Cursor data = record.take(cie->augmented ? record.leb128() : 0);
    if (!record.ok()) return false;
    // Linkers leave behind the FDEs of functions that they discard.
    if (function.begin == 0 || function.end == function.begin || !image_.claim_code(function.begin))
      return true;
    if (function.end < function.begin || !image_.claim_code(function.end - 1)) return false;

    if (cie->has_personality) {
      const Address lsda =
          cie->lsda_encoding == omitted ? 0 : read_encoded(image_, data, cie->lsda_encoding);
      const bool listed =
          data.ok() && (lsda == 0 || read_lsda(image_, lsda, function, image_.entries));
      function.handler = listed ? FunctionRange::Handler::listed : FunctionRange::Handler::opaque;
    }
    run(record, *cie, function);
    // A signal trampoline's FDE usually starts a byte early, in the middle of an instruction.
    if (!cie->signal_frame) {
      image_.functions.push_back(function);
      image_.add_entry(function.begin, Entry::Kind::declared);
    }
    return record.ok();
  }

  [[nodiscard]] std::uint8_t register_of(std::uint64_t dwarf) const {
    constexpr std::array<std::uint8_t, 8> x64{0, 2, 1, 3, 6, 7, 5, 4};
    if (image_.arch == Arch::x86) return dwarf < 8 ? dwarf : stack_pointer;
    return dwarf < 8 ? x64[dwarf] : dwarf < 16 ? dwarf : stack_pointer;
  }

  // Runs a CFI program, following only the location and the register that the frame is found by,
  // and returns the last such register.
  std::uint8_t run(Cursor& program, const Cie& cie, AddressRange function) {
    UnwindRow row{function.begin, cie.frame_register};
    const auto advance = [&](Address next) {
      if (next == row.address) return;
      if (function.contains(row.address) &&
          (row.address != function.begin || row.frame_register != stack_pointer) &&
          image_.afford(sizeof row))
        image_.unwind_rows.push_back(row);
      row.address = next;
    };
    const auto advance_by = [&](std::uint64_t n) { advance(row.address + n * cie.code_alignment); };
    remembered_.clear();
    while (!program.empty()) {
      const auto op = program.u8();
      switch (op < 0x40 ? op : op & 0xc0) {  // clang-format off
        case 0x00: case 0xc0: break;  // nop, restore
        case 0x40: advance_by(op & 0x3f); break;
        case 0x01: advance(read_encoded(image_, program, cie.address_encoding)); break;
        case 0x02: advance_by(program.u8()); break;
        case 0x03: advance_by(program.u16()); break;
        case 0x04: advance_by(program.u32()); break;
        // Rules for other registers and offsets, with two operands or one.
        case 0x05: case 0x09: case 0x11: case 0x14: case 0x15: case 0x2f:
          program.leb128(); [[fallthrough]];
        case 0x80: case 0x06: case 0x07: case 0x08: case 0x0e: case 0x13: case 0x2e:
          program.leb128(); break;
        case 0x10: case 0x16: program.leb128(); program.skip(program.leb128()); break;
        case 0x0a: remembered_.push_back(row.frame_register); break;
        case 0x0b:
          if (!remembered_.empty()) row.frame_register = remembered_.back(), remembered_.pop_back();
          break;
        case 0x0c: case 0x12:  // def_cfa
          row.frame_register = register_of(program.leb128()); program.leb128(); break;
        case 0x0d: row.frame_register = register_of(program.leb128()); break;
        case 0x0f:  // def_cfa_expression, which starts from a register with DW_OP_breg
          row.frame_register = register_of(program.take(program.leb128()).u8() - 0x70U); break;
        default: program.fail();
      }  // clang-format on
    }
    advance(function.end);
    return row.frame_register;
  }

  ImageBuilder& image_;
  std::unordered_map<Address, std::optional<Cie>> cies_;
  const decltype(cies_)::value_type* last_ = nullptr;
  std::vector<std::uint8_t> remembered_;
};

// Calls `visit` with each FDE from `start` on while it agrees. Returns the end of the table.
std::optional<Address> walk_fdes(ImageBuilder& image, Address start, auto visit) {
  Cursor records(image, start);
  while (!records.empty() && image.afford(4)) {
    const Cursor record = take_record(records);
    if (record.empty()) break;
    if (Cursor(record).u32() != 0 && !visit(record)) break;
  }
  return records.ok() ? std::optional(records.address()) : std::nullopt;
}

}  // namespace

bool read_eh_frame_header(ImageBuilder& image, Address header) {
  constexpr std::uint8_t offsets_from_header = 0x3b;
  Cursor cursor(image, header);
  const auto version = cursor.u8(), start_encoding = cursor.u8(), count_encoding = cursor.u8();
  if (version != 1 || cursor.u8() != offsets_from_header) return false;
  const Address start = read_encoded(image, cursor, start_encoding);
  const auto count = read_encoded(image, cursor, count_encoding) & UINT32_MAX;
  Cursor table = cursor.take(8 * count);
  if (!table.ok()) return false;

  // Compilers write about one row for every five bytes.
  image.unwind_rows.reserve(std::min(image.bytes_at(start).size() / 4, 16 * count));
  image.functions.reserve(count);
  image.entries.reserve(image.entries.size() + count + 1);
  FrameReader reader(image);
  Address end = start;
  while (!table.empty()) {
    Cursor records(image, header + table.skip(4).read<std::int32_t>());
    reader.read_fde(take_record(records));
    if (records.ok()) end = std::max(end, records.address());
  }
  image.add_data(header, cursor.address() - header);
  image.add_data(start, std::min(end - start, image.bytes_at(start).size()));
  return true;
}

void read_eh_frame(ImageBuilder& image, Address start) {
  FrameReader reader(image);
  const auto end = walk_fdes(image, start, [&](Cursor fde) { return reader.read_fde(fde), true; });
  end ? image.add_data(start, *end - start) : image.distrust_unwind_data(".eh_frame");
}

std::optional<Address> find_eh_frame(ImageBuilder& image) {
  constexpr std::string_view cie_start{"\0\0\0\0\1zR\0", 8};  // follows the length
  FrameReader reader(image);
  std::optional<Address> last;  // a program embedded in the constants comes before the real table
  for (const Section& section : image.sections) {
    const auto text = as_text(image.bytes_at(section.address));
    for (std::size_t at = 4; at + cie_start.size() <= text.size(); at += 4) {
      if (std::memcmp(&text[at], cie_start.data(), cie_start.size()) != 0) continue;
      const Address start = section.address + at - 4;
      bool describes_code = false;
      const auto end = walk_fdes(image, start, [&](Cursor fde) {
        const Cie* const cie = reader.cie_of(fde);
        describes_code |= cie && image.is_code(read_encoded(image, fde, cie->address_encoding));
        return cie != nullptr;
      });
      if (!describes_code) continue;
      last = start;
      at = (end.value_or(section.address + section.size) - section.address) / 4 * 4;
    }
  }
  return last;
}

bool read_lsda(ImageBuilder& image, Address lsda, AddressRange function, std::vector<Entry>& pads) {
  Cursor header(image, lsda);
  const auto base_encoding = header.u8();
  const Address base =
      base_encoding == omitted ? function.begin : read_encoded(image, header, base_encoding);
  if (header.u8() != omitted) header.leb128();  // where the type table ends
  const auto encoding = header.u8();
  Cursor sites = header.take(header.leb128());
  if (encoding == 0 || encoding > 0xc || !image.afford(sites.rest().size())) return false;

  const auto before = pads.size();
  const auto size = function.end - function.begin;
  while (!sites.empty()) {
    const auto start = read_encoded(image, sites, encoding);
    const auto length = read_encoded(image, sites, encoding);
    const auto pad = read_encoded(image, sites, encoding);
    sites.leb128();  // action
    // A call at the very end of a function may be given a range one byte longer.
    if (start > size || length > size - start + 1 || (pad != 0 && !image.is_code(base + pad)))
      sites.fail();
    if (pad != 0 && image.afford(sizeof(Entry))) pads.push_back({base + pad, Entry::Kind::label});
  }
  if (!sites.ok()) pads.resize(before);
  return sites.ok();
}

}  // namespace malrefine
