// The keys of a raw record, listed once for the JSON reader, the JSON writer and the vectoriser.
// `members(part, visit)` calls `visit(key, member, use)` for each member of a part of a record.
// Numbers that become columns are listed in the order of their columns.
#pragma once

#include <concepts>
#include <type_traits>

#include "ember/record.h"

namespace malrefine::ember {

// Which versions have a key, and whether their vectors need it.
struct Use {
  bool v2 = false, v3 = false, needed = true;

  [[nodiscard]] constexpr bool is_in(Version version) const {
    return version == Version::v2 ? v2 : v3;
  }
  [[nodiscard]] constexpr Use unneeded() const { return {.v2 = v2, .v3 = v3, .needed = false}; }
};
inline constexpr Use in_v2{.v2 = true}, in_v3{.v3 = true}, in_both{.v2 = true, .v3 = true};

template <class T, class Part>
concept Is = std::same_as<std::remove_const_t<T>, Part>;

// Keys whose values do not mirror one member. `R` is `Record`, which may be const.
template <class R>
struct HeaderBlock {
  R& record;
};
template <class R>
struct SectionBlock {
  R& record;
};
template <class R>
struct DirectoryBlock {
  R& record;
};
template <class Header>
struct Magic {
  Header& header;
};
// A text that the published records lack, and that is not written when it is empty.
template <class Text>
struct Remark {
  Text& text;
};

void members(Is<General> auto& general, auto&& visit) {
  visit("size", general.size, in_both);
  visit("vsize", general.vsize, in_v2);
  visit("has_debug", general.has_debug, in_v2);
  visit("exports", general.exports, in_v2);
  visit("imports", general.imports, in_v2);
  visit("has_relocations", general.has_relocations, in_v2);
  visit("has_resources", general.has_resources, in_v2);
  visit("has_signature", general.has_signature, in_v2);
  visit("has_tls", general.has_tls, in_v2);
  visit("symbols", general.symbols, in_v2);
  visit("entropy", general.entropy, in_v3);
  visit("is_pe", general.is_pe, in_v3);
  visit("start_bytes", general.start_bytes, in_v3);
}

void members(Is<Strings> auto& strings, auto&& visit) {
  visit("numstrings", strings.numstrings, in_both);
  visit("avlength", strings.avlength, in_both);
  visit("printables", strings.printables, in_both);
  visit("printabledist", strings.printabledist, in_both);
  visit("entropy", strings.entropy, in_both);
  visit("paths", strings.paths, in_v2);
  visit("urls", strings.urls, in_v2);
  visit("registry", strings.registry, in_v2);
  visit("MZ", strings.mz, in_v2);
  visit("string_counts", strings.string_counts, in_v3);
}

void members(Is<CoffHeader> auto& coff, auto&& visit) {
  visit("timestamp", coff.timestamp, in_both);
  visit("machine", coff.machine, in_both);
  visit("number_of_sections", coff.number_of_sections, in_v3);
  visit("number_of_symbols", coff.number_of_symbols, in_v3);
  visit("sizeof_optional_header", coff.sizeof_optional_header, in_v3);
  visit("pointer_to_symbol_table", coff.pointer_to_symbol_table, in_v3);
  visit("characteristics", coff.characteristics, in_both);
}

void members(Is<OptionalHeader> auto& header, auto&& visit) {
  visit("magic", Magic{header}, in_both);
  visit("subsystem", header.subsystem, in_both);
  visit("major_image_version", header.major_image_version, in_both);
  visit("minor_image_version", header.minor_image_version, in_both);
  visit("major_linker_version", header.major_linker_version, in_both);
  visit("minor_linker_version", header.minor_linker_version, in_both);
  visit("major_operating_system_version", header.major_operating_system_version, in_both);
  visit("minor_operating_system_version", header.minor_operating_system_version, in_both);
  visit("major_subsystem_version", header.major_subsystem_version, in_both);
  visit("minor_subsystem_version", header.minor_subsystem_version, in_both);
  visit("sizeof_code", header.sizeof_code, in_both);
  visit("sizeof_headers", header.sizeof_headers, in_both);
  visit("sizeof_image", header.sizeof_image, in_v3);
  visit("sizeof_initialized_data", header.sizeof_initialized_data, in_v3);
  visit("sizeof_uninitialized_data", header.sizeof_uninitialized_data, in_v3);
  visit("sizeof_stack_reserve", header.sizeof_stack_reserve, in_v3);
  visit("sizeof_stack_commit", header.sizeof_stack_commit, in_v3);
  visit("sizeof_heap_reserve", header.sizeof_heap_reserve, in_v3);
  visit("sizeof_heap_commit", header.sizeof_heap_commit, in_both);
  visit("address_of_entrypoint", header.address_of_entrypoint, in_v3);
  visit("base_of_code", header.base_of_code, in_v3);
  visit("base_of_data", header.base_of_data, in_v3.unneeded());
  visit("image_base", header.image_base, in_v3);
  visit("section_alignment", header.section_alignment, in_v3);
  visit("checksum", header.checksum, in_v3);
  visit("number_of_rvas_and_sizes", header.number_of_rvas_and_sizes, in_v3);
  visit("dll_characteristics", header.dll_characteristics, in_both);
}

void members(Is<DosHeader> auto& dos, auto&& visit) {
  visit("e_magic", dos.e_magic, in_v3);
  visit("e_cblp", dos.e_cblp, in_v3);
  visit("e_cp", dos.e_cp, in_v3);
  visit("e_crlc", dos.e_crlc, in_v3);
  visit("e_cparhdr", dos.e_cparhdr, in_v3);
  visit("e_minalloc", dos.e_minalloc, in_v3);
  visit("e_maxalloc", dos.e_maxalloc, in_v3);
  visit("e_ss", dos.e_ss, in_v3);
  visit("e_sp", dos.e_sp, in_v3);
  visit("e_csum", dos.e_csum, in_v3);
  visit("e_ip", dos.e_ip, in_v3);
  visit("e_cs", dos.e_cs, in_v3);
  visit("e_lfarlc", dos.e_lfarlc, in_v3);
  visit("e_ovno", dos.e_ovno, in_v3);
  visit("e_oemid", dos.e_oemid, in_v3);
  visit("e_oeminfo", dos.e_oeminfo, in_v3);
  visit("e_lfanew", dos.e_lfanew, in_v3);
}

template <class R>
void members(HeaderBlock<R> block, auto&& visit) {
  visit("coff", block.record.coff, in_both);
  visit("optional", block.record.optional, in_both);
  visit("dos", block.record.dos, in_v3);
}

void members(Is<Section> auto& section, auto&& visit) {
  visit("name", section.name, in_both);
  visit("size", section.size, in_both);
  visit("entropy", section.entropy, in_both);
  visit("vsize", section.vsize, in_both);
  visit("size_ratio", section.size_ratio, in_v3);
  visit("vsize_ratio", section.vsize_ratio, in_v3);
  visit("props", section.props, in_both);
}

void members(Is<Overlay> auto& overlay, auto&& visit) {
  visit("size", overlay.size, in_v3);
  visit("size_ratio", overlay.size_ratio, in_v3);
  visit("entropy", overlay.entropy, in_v3);
}

template <class R>
void members(SectionBlock<R> block, auto&& visit) {
  visit("entry", block.record.entry, in_both);
  visit("sections", block.record.sections, in_both);
  visit("overlay", block.record.overlay, in_v3);
}

void members(Is<Directory> auto& directory, auto&& visit) {
  visit("name", directory.name, in_both);
  visit("size", directory.size, in_both);
  visit("virtual_address", directory.virtual_address, in_both);
}

void members(Is<Relocations> auto& relocations, auto&& visit) {
  visit("has_relocs", relocations.has_relocs, in_v3);
  visit("has_dynamic_relocs", relocations.has_dynamic_relocs, in_v3);
}

void members(Is<Authenticode> auto& signatures, auto&& visit) {
  visit("num_certs", signatures.num_certs, in_v3);
  visit("self_signed", signatures.self_signed, in_v3);
  visit("empty_program_name", signatures.empty_program_name, in_v3);
  visit("no_countersigner", signatures.no_countersigner, in_v3);
  visit("parse_error", signatures.parse_error, in_v3);
  visit("chain_max_depth", signatures.chain_max_depth, in_v3);
  visit("latest_signing_time", signatures.latest_signing_time, in_v3);
  visit("signing_time_diff", signatures.signing_time_diff, in_v3);
}

void members(Is<Record> auto& record, auto&& visit) {
  visit("sha256", Remark{record.sha256}, in_both.unneeded());
  visit("path", Remark{record.path}, in_both.unneeded());
  visit("label", record.label, in_both.unneeded());
  visit("class", Remark{record.class_name}, in_both.unneeded());
  visit("damage", Remark{record.damage}, in_both.unneeded());
  visit("histogram", record.histogram, in_both);
  visit("byteentropy", record.byteentropy, in_both);
  visit("strings", record.strings, in_both);
  visit("general", record.general, in_both);
  visit("header", HeaderBlock{record}, in_both);
  visit("section", SectionBlock{record}, in_both);
  visit("imports", record.imports, in_both);
  visit("exports", record.exports, in_both);
  visit("datadirectories", DirectoryBlock{record}, in_both);
  visit("richheader", record.richheader, in_v3);
  visit("authenticode", record.authenticode, in_v3);
  visit("pefilewarnings", record.warnings, in_v3);
}

}  // namespace malrefine::ember
