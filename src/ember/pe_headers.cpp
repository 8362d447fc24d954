#include "ember/pe_headers.h"

#include <algorithm>
#include <cstring>

#include "ember/names.h"

namespace malrefine::ember::pe {
namespace {

// Reads one field after another, as if the file went on with zeros.
class Fields {
 public:
  Fields(Bytes file, std::uint64_t offset) : file_(file), offset_(offset) {}

  // Consecutive fields of `width` bytes each.
  void read(std::size_t width, auto&... fields) { (read_one(width, fields), ...); }
  void skip(std::size_t bytes) { offset_ += bytes; }

 private:
  template <class T>
  void read_one(std::size_t width, T& field) {
    field = T{};
    if (offset_ < file_.size())
      std::memcpy(&field, &file_[offset_], std::min(width, file_.size() - offset_));
    offset_ += width;
  }

  Bytes file_;
  std::uint64_t offset_;
};

DosHeader read_dos_header(Bytes file) {
  DosHeader d;
  Fields fields(file, 0);
  fields.read(2, d.e_magic, d.e_cblp, d.e_cp, d.e_crlc, d.e_cparhdr, d.e_minalloc, d.e_maxalloc,
              d.e_ss, d.e_sp, d.e_csum, d.e_ip, d.e_cs, d.e_lfarlc, d.e_ovno);
  fields.skip(8);
  fields.read(2, d.e_oemid, d.e_oeminfo);
  fields.skip(20);
  fields.read(4, d.e_lfanew);
  return d;
}

void read_optional_header(Fields& fields, Headers& headers) {
  OptionalHeader& o = headers.optional;
  fields.read(2, o.magic);
  const std::size_t word = headers.is_64() ? 8 : 4;
  fields.read(1, o.major_linker_version, o.minor_linker_version);
  fields.read(4, o.sizeof_code, o.sizeof_initialized_data, o.sizeof_uninitialized_data,
              o.address_of_entrypoint, o.base_of_code);
  fields.skip(8 - word);  // BaseOfData, which records leave at 0
  fields.read(word, o.image_base);
  fields.read(4, o.section_alignment, headers.file_alignment);
  fields.read(2, o.major_operating_system_version, o.minor_operating_system_version,
              o.major_image_version, o.minor_image_version, o.major_subsystem_version,
              o.minor_subsystem_version);
  fields.skip(4);
  fields.read(4, o.sizeof_image, o.sizeof_headers, o.checksum);
  fields.read(2, headers.subsystem, headers.dll_characteristics);
  fields.read(word, o.sizeof_stack_reserve, o.sizeof_stack_commit, o.sizeof_heap_reserve,
              o.sizeof_heap_commit);
  fields.skip(4);
  fields.read(4, o.number_of_rvas_and_sizes);
}

}  // namespace

std::optional<Headers> read_headers(Bytes file) {
  if (file.size() < 64 || !as_text(file).starts_with("MZ")) return std::nullopt;
  Headers headers{.dos = read_dos_header(file)};
  if (read_le<std::uint32_t>(file, headers.dos.e_lfanew) != 0x4550U) return std::nullopt;
  Fields fields(file, headers.dos.e_lfanew + 4);
  fields.read(sizeof(CoffHeader), headers.coff);
  headers.optional_offset = headers.dos.e_lfanew + 4 + sizeof(CoffHeader);
  read_optional_header(fields, headers);
  return headers;
}

void store_headers(const Headers& headers, Record& record) {
  const CoffHeader& coff = headers.coff;
  record.dos = headers.dos;
  record.coff = {.timestamp = coff.timestamp,
                 .machine = machine_name(record.version, coff.machine),
                 .characteristics = coff_flag_names(record.version, coff.characteristics),
                 .number_of_sections = coff.section_count,
                 .number_of_symbols = coff.symbol_count,
                 .sizeof_optional_header = coff.optional_header_size,
                 .pointer_to_symbol_table = coff.symbol_table};
  record.optional = headers.optional;
  record.optional.subsystem = subsystem_name(record.version, headers.subsystem);
  record.optional.dll_characteristics = dll_flag_names(headers.dll_characteristics);
  record.optional.magic_name = headers.is_64() ? "PE32_PLUS" : "PE32";
}

}  // namespace malrefine::ember::pe
