#include "ember/names.h"

#include <span>

namespace malrefine::ember {
namespace {

void add_flags(Texts& names, std::span<const Named> flags, std::uint32_t field) {
  for (const auto& [name, mask] : flags)
    if ((field & mask) != 0) names.push_back(name);
}

// The last of the names that a value has.
std::string spell(Version version, std::string_view prefix, std::span<const Named> names,
                  std::uint32_t value) {
  std::string_view found = version == Version::v2 ? "???" : "UNKNOWN";
  for (const Named& named : names)
    if (named.value == value) found = named.name;
  return std::string(version == Version::v2 ? "" : prefix).append(found);
}

}  // namespace

Texts coff_flag_names(Version version, std::uint32_t field) {
  Texts names;
  if (version == Version::v2) add_flags(names, coff_flags_v2, field);
  if (version == Version::v3) add_flags(names, coff_flags_v3, field);
  return names;
}

Texts dll_flag_names(std::uint32_t field) {
  Texts names;
  add_flags(names, dll_flags, field);
  return names;
}

Texts section_flag_names(Version version, std::uint32_t field) {
  Texts names;
  add_flags(names, section_flags, field);
  if (version == Version::v3) add_flags(names, more_section_flags_v3, field);
  return names;
}

std::string machine_name(Version version, std::uint32_t value) {
  return version == Version::v2 ? spell(version, machine_prefix, machines_v2, value)
                                : spell(version, machine_prefix, machines_v3, value);
}

std::string subsystem_name(Version version, std::uint32_t value) {
  return spell(version, subsystem_prefix, subsystems, value);
}

}  // namespace malrefine::ember
