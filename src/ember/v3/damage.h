// Which of pefile's warnings mean that a file is damaged. Most ordinary files raise some warning,
// and a mark that all files carry says nothing, so only lost data counts: a header or table that
// is cut short or lies outside the file.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "ember/v3/image.h"

namespace malrefine::ember::v3 {

// Empty for a sound file. Of several faults, the one most likely to have caused the others.
[[nodiscard]] inline std::string_view damage_of(const Image& image) {
  using enum Warning;
  const auto any = [&](std::initializer_list<Warning> warnings) {
    return std::ranges::any_of(warnings, [&](Warning warning) { return image.warned(warning); });
  };
  if (image.is_rejected()) return image.damage();
  if (image.is_spent()) return "tables that take more reading than the limit of 16 times the file";
  if (any({section_header_missing})) return "the section table is cut short";
  if (any({section_ends_past_end, section_starts_past_end})) return "a section is cut short";
  if (any({section_header_zero, section_too_faulty, too_many_sections}))
    return "the section table is damaged";
  if (any({unknown_magic})) return "the optional header is of no known kind";
  if (any({import_descriptor_unmapped, import_descriptor_void, thunk_unreadable,
           thunk_points_at_table, delay_descriptor_unmapped, delay_descriptor_void}))
    return "the imports are damaged";
  if (any({exports_unmapped, export_addresses_unreadable})) return "the exports are damaged";
  if (any({resource_directory_unmapped, resource_directory_short, resource_data_entry_unmapped,
           resources_too_deep, resource_name_unmapped, string_resource_unmapped, version_unmapped}))
    return "the resources are damaged";
  if (any({relocation_block_unmapped, relocation_entries_unmapped, dynamic_table_unmapped}))
    return "the relocations are damaged";
  if (any({debug_entry_unmapped, tls_unmapped, load_config_unmapped, bound_import_short,
           directory_failed}))
    return "a data directory points outside the file";
  return image.damage();
}

}  // namespace malrefine::ember::v3
