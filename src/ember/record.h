// EMBER's raw record: what is read from a file, before it is hashed and scaled into a vector.
// One type serves both versions. Members are named after the keys of the published JSON, and
// those that a version lacks stay as they start. Every text is valid UTF-8.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ember/scheme.h"
#include "ember/texts.h"

namespace malrefine::ember {

using ByteCounts = std::array<std::uint64_t, 256>;

inline constexpr std::size_t pattern_count = 77;

struct General {
  std::uint64_t size = 0;
  // v2
  std::uint64_t vsize = 0, has_debug = 0, exports = 0, imports = 0, has_relocations = 0;
  std::uint64_t has_resources = 0, has_signature = 0, has_tls = 0, symbols = 0;
  // v3
  double entropy = 0;
  std::uint64_t is_pe = 0;
  std::array<std::uint64_t, 4> start_bytes{};
};

struct Strings {
  std::uint64_t numstrings = 0, printables = 0;
  double avlength = 0, entropy = 0;
  std::array<std::uint64_t, 96> printabledist{};
  std::uint64_t paths = 0, urls = 0, registry = 0, mz = 0;   // v2
  std::array<std::uint64_t, pattern_count> string_counts{};  // v3
};

struct CoffHeader {
  std::uint64_t timestamp = 0;
  std::string machine;
  Texts characteristics;
  // v3
  std::uint64_t number_of_sections = 0, number_of_symbols = 0, sizeof_optional_header = 0;
  std::uint64_t pointer_to_symbol_table = 0;
};

struct OptionalHeader {
  std::string subsystem;
  Texts dll_characteristics;
  std::uint64_t major_image_version = 0, minor_image_version = 0;
  std::uint64_t major_linker_version = 0, minor_linker_version = 0;
  std::uint64_t major_operating_system_version = 0, minor_operating_system_version = 0;
  std::uint64_t major_subsystem_version = 0, minor_subsystem_version = 0;
  std::uint64_t sizeof_code = 0, sizeof_headers = 0, sizeof_heap_commit = 0;
  std::string magic_name;  // v2's `magic`: PE32 or PE32_PLUS
  // v3
  std::uint64_t magic = 0, sizeof_image = 0, sizeof_initialized_data = 0;
  std::uint64_t sizeof_uninitialized_data = 0, sizeof_stack_reserve = 0, sizeof_stack_commit = 0;
  std::uint64_t sizeof_heap_reserve = 0, address_of_entrypoint = 0, base_of_code = 0;
  std::uint64_t base_of_data = 0, image_base = 0, section_alignment = 0, checksum = 0;
  std::uint64_t number_of_rvas_and_sizes = 0;
};

struct DosHeader {
  std::uint64_t e_magic = 0, e_cblp = 0, e_cp = 0, e_crlc = 0, e_cparhdr = 0, e_minalloc = 0;
  std::uint64_t e_maxalloc = 0, e_ss = 0, e_sp = 0, e_csum = 0, e_ip = 0, e_cs = 0, e_lfarlc = 0;
  std::uint64_t e_ovno = 0, e_oemid = 0, e_oeminfo = 0, e_lfanew = 0;
};

struct Section {
  std::string name;
  std::uint64_t size = 0, vsize = 0;
  double entropy = 0;
  double size_ratio = 0, vsize_ratio = 0;  // v3
  Texts props;
};

struct Overlay {
  std::uint64_t size = 0;
  double size_ratio = 0, entropy = 0;
};

// A key of `imports` with its list. No two libraries of a record have exactly the same name.
struct Library {
  std::string name;
  Texts functions;
};

struct Directory {
  std::string name;
  std::uint64_t size = 0, virtual_address = 0;
};

// The first element of v3's `datadirectories`.
struct Relocations {
  std::uint64_t has_relocs = 0, has_dynamic_relocs = 0;
};

struct Authenticode {
  std::uint64_t num_certs = 0, self_signed = 0, empty_program_name = 0, no_countersigner = 0;
  std::uint64_t parse_error = 0, chain_max_depth = 0;
  double latest_signing_time = 0, signing_time_diff = 0;
};

struct Record {
  Version version = Version::v2;
  std::string sha256;
  std::optional<std::int32_t> label;  // as published: 0 benign, 1 malicious, -1 unlabelled
  std::string damage;                 // empty, or a few words on what is wrong with a damaged PE
  std::string path, class_name;       // ours: where the file was found, and its label as a text

  ByteCounts histogram{}, byteentropy{};
  Strings strings;
  General general;

  CoffHeader coff;
  OptionalHeader optional;
  std::string entry;
  std::vector<Section> sections;
  std::vector<Library> imports;
  Texts exports;
  std::vector<Directory> directories;

  // v3. Its blocks from `header` on are written empty unless `general.is_pe` is set.
  bool empty_section_block = false;  // unlike a PE without sections, it has no `entry` to hash
  DosHeader dos;
  Overlay overlay;
  Relocations relocations;
  std::vector<std::uint64_t> richheader;
  Authenticode authenticode;
  Texts warnings;  // keys from `warning_keys`, sorted and distinct
};

}  // namespace malrefine::ember
