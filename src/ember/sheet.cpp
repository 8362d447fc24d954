// The order and the content of the columns. Every oddity is the references', and models that were
// trained on their vectors depend on it.
#include "ember/sheet.h"

#include <cctype>

#include "base/lines.h"
#include "ember/members.h"
#include "ember/names.h"
#include "ember/patterns.h"
#include "ember/sum.h"
#include "ember/v3/lower_case.h"

namespace malrefine::ember {
namespace {

// Its words, joined by underscores: LightGBM and many table formats refuse other signs in names.
std::string as_field(std::string_view text) {
  std::string field;
  for (const char c : lower_case(text)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      field += c;
    } else if (!field.empty() && !field.ends_with('_')) {
      field += '_';
    }
  }
  if (field.ends_with('_')) field.pop_back();
  return field;
}

// The members of a part that are plain numbers.
void put_numbers(Sheet& sheet, Version version, const auto& part, std::string_view prefix = "") {
  members(part, [&]<class T>(std::string_view key, const T& member, Use use) {
    if constexpr (std::is_arithmetic_v<T>) {
      if (use.is_in(version) && use.needed)
        sheet.put_as([&] { return std::string(prefix).append(key); }, member);
    }
  });
}

void put_shares(Sheet& sheet, std::string_view field, const ByteCounts& counts) {
  std::array<float, 256> shares;
  std::ranges::transform(counts, shares.begin(), [](auto count) { return float(count); });
  const float total = std::max(numpy_sum<float>(shares), 1.0F);
  for (float& share : shares) share /= total;
  sheet.put_all(field, shares);
}

void put_bytes_and_strings(Sheet& sheet, const Record& record) {
  sheet.start_block("histogram");
  put_shares(sheet, "byte", record.histogram);
  sheet.start_block("byteentropy");
  put_shares(sheet, "cell", record.byteentropy);

  const Strings& strings = record.strings;
  sheet.start_block("strings");
  sheet.put("numstrings", strings.numstrings);
  sheet.put("avlength", strings.avlength);
  sheet.put("printables", strings.printables);
  const auto total = static_cast<double>(std::max<std::uint64_t>(strings.printables, 1));
  std::array<double, 96> shares;
  std::ranges::transform(strings.printabledist, shares.begin(),
                         [&](auto count) { return double(count) / total; });
  sheet.put_all("printabledist", shares);
  sheet.put("entropy", strings.entropy);
}

void put_section_counts(Sheet& sheet, const std::vector<Section>& sections) {
  const auto put = [&](std::string_view field, auto is_counted) {
    sheet.put(field, std::ranges::count_if(sections, is_counted));
  };
  sheet.put("count", sections.size());
  put("count_empty", [](const Section& section) { return section.size == 0; });
  put("count_unnamed", [](const Section& section) { return section.name.empty(); });
  put("count_read_execute", [](const Section& section) {
    return section.props.contains("MEM_READ") && section.props.contains("MEM_EXECUTE");
  });
  put("count_write", [](const Section& section) { return section.props.contains("MEM_WRITE"); });
}

void put_weighted(Sheet& sheet, std::string_view field, const Record& record, auto weight) {
  sheet.put_hashed<50>(field, [&](auto& bins) {
    for (const Section& section : record.sections)
      bins.add(section.name, static_cast<double>(section.*weight));
  });
}

template <std::uint32_t size>
void put_hashed(Sheet& sheet, std::string_view field, const auto& texts) {
  sheet.put_hashed<size>(field, [&](auto& bins) { bins.add(texts); });
}

template <Signs signs>
void put_imports(Sheet& sheet, const Record& record) {
  std::vector<std::string> names;
  names.reserve(record.imports.size());
  std::size_t functions = 0;
  for (const Library& library : record.imports) {
    const bool is_ascii = std::ranges::all_of(library.name, [](char c) { return (c & 0x80) == 0; });
    names.push_back(is_ascii ? lower_case(library.name) : v3::lower_case(library.name));
    functions += library.functions.size();
  }
  std::vector<std::string_view> distinct(names.begin(), names.end());
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());

  sheet.start_block("imports");
  if (record.version == Version::v3) {
    sheet.put("function_count", functions);
    sheet.put("library_count", distinct.size());
  }
  sheet.put_hashed<256, signs>("libraries", [&](auto& bins) {
    for (const std::string_view name : distinct) bins.add(name);
  });
  sheet.put_hashed<1024, signs>("functions", [&](auto& bins) {
    for (std::size_t index = 0; index < names.size(); ++index)
      bins.add(names[index], record.imports[index].functions);
  });
}

void put_directory(Sheet& sheet, std::string_view name, const Directory* directory) {
  const bool is_there = directory != nullptr;
  sheet.put_as([&] { return as_field(name) + "_size"; }, is_there ? directory->size : 0);
  sheet.put_as([&] { return as_field(name) + "_virtual_address"; },
               is_there ? directory->virtual_address : 0);
}

// Removes and returns the first character of a text in UTF-8.
std::string_view take_character(std::string_view& text) {
  std::size_t size = 1;
  while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
  return std::exchange(text, text.substr(size)).substr(0, size);
}

void put_sections_v2(Sheet& sheet, const Record& record, Dialect dialect) {
  sheet.start_block("section");
  put_section_counts(sheet, record.sections);
  put_weighted(sheet, "size", record, &Section::size);
  put_weighted(sheet, "entropy", record, &Section::entropy);
  put_weighted(sheet, "vsize", record, &Section::vsize);
  sheet.put_hashed<50>("entry", [&](auto& bins) {
    if (dialect == Dialect::whole) return bins.add(record.entry);
    for (std::string_view rest = record.entry; !rest.empty();) bins.add(take_character(rest));
  });
  sheet.put_hashed<50>("entry_props", [&](auto& bins) {
    for (const Section& section : record.sections)
      if (section.name == record.entry) bins.add(section.props);
  });
}

void lay_out_v2(Sheet& sheet, const Record& record, Dialect dialect) {
  put_bytes_and_strings(sheet, record);
  sheet.put("paths", record.strings.paths);
  sheet.put("urls", record.strings.urls);
  sheet.put("registry", record.strings.registry);
  sheet.put("MZ", record.strings.mz);

  sheet.start_block("general");
  put_numbers(sheet, Version::v2, record.general);

  sheet.start_block("header");
  put_numbers(sheet, Version::v2, record.coff);
  put_hashed<10>(sheet, "machine", record.coff.machine);
  put_hashed<10>(sheet, "characteristics", record.coff.characteristics);
  put_hashed<10>(sheet, "subsystem", record.optional.subsystem);
  put_hashed<10>(sheet, "dll_characteristics", record.optional.dll_characteristics);
  put_hashed<10>(sheet, "magic", record.optional.magic_name);
  put_numbers(sheet, Version::v2, record.optional);

  put_sections_v2(sheet, record, dialect);
  put_imports<Signs::alternate>(sheet, record);

  sheet.start_block("exports");
  put_hashed<128>(sheet, "names", record.exports);

  sheet.start_block("datadirectories");
  for (std::size_t index = 0; index < directory_names_v2.size(); ++index) {
    put_directory(sheet, directory_names_v2[index],
                  index < record.directories.size() ? &record.directories[index] : nullptr);
  }
}

// 0 for a text that is not among the names.
std::size_t position_of(std::string_view text, std::string_view prefix,
                        std::span<const Named> names) {
  if (!text.starts_with(prefix)) return 0;
  const auto found = std::ranges::find(names, text.substr(prefix.size()), &Named::name);
  return found == names.end() ? 0 : found - names.begin();
}

void put_flags(Sheet& sheet, std::string_view prefix, std::span<const Named> flags,
               const Texts& set) {
  for (const Named& flag : flags)
    sheet.put_as([&] { return std::string(prefix) + as_field(flag.name); },
                 set.contains(flag.name));
}

void put_header_v3(Sheet& sheet, const Record& record) {
  sheet.start_block("header");
  put_numbers(sheet, Version::v3, record.coff);
  sheet.put("machine", position_of(record.coff.machine, machine_prefix, machines_v3));
  sheet.put("subsystem", position_of(record.optional.subsystem, subsystem_prefix, subsystems));
  put_numbers(sheet, Version::v3, record.optional);
  put_flags(sheet, "is_", coff_flags_v3, record.coff.characteristics);
  put_flags(sheet, "dll_", dll_flags, record.optional.dll_characteristics);
  put_numbers(sheet, Version::v3, record.dos);
}

void put_extremes(Sheet& sheet, std::string_view field, const Record& record,
                  double Section::* member, double of_overlay) {
  std::vector<double> values;
  values.reserve(record.sections.size() + 2);
  for (const Section& section : record.sections) values.push_back(section.*member);
  values.insert(values.end(), {of_overlay, 0});
  const double most = std::ranges::max(values), least = std::ranges::min(values);
  sheet.put_as([&] { return std::string("max_").append(field); }, most);
  sheet.put_as([&] { return std::string("min_").append(field); }, least);
}

void put_sections_v3(Sheet& sheet, const Record& record) {
  sheet.start_block("section");
  put_section_counts(sheet, record.sections);
  put_extremes(sheet, "entropy", record, &Section::entropy, record.overlay.entropy);
  put_extremes(sheet, "size_ratio", record, &Section::size_ratio, record.overlay.size_ratio);
  put_extremes(sheet, "vsize_ratio", record, &Section::vsize_ratio, 0);
  put_weighted(sheet, "size", record, &Section::size);
  put_weighted(sheet, "vsize", record, &Section::vsize);
  put_weighted(sheet, "entropy", record, &Section::entropy);
  sheet.put_hashed<50>("props", [&](auto& bins) {
    for (const Section& section : record.sections) bins.add(section.name, section.props);
  });
  sheet.put_hashed<10>("entry", [&](auto& bins) {
    if (!record.empty_section_block) bins.add(record.entry);
  });
  put_numbers(sheet, Version::v3, record.overlay, "overlay_");
}

void put_directories_v3(Sheet& sheet, const Record& record) {
  sheet.start_block("datadirectories");
  for (const std::string_view name : directory_names_v3) {
    const Directory* found = nullptr;
    // The reference stops short of the last.
    for (std::size_t index = 0; index + 1 < record.directories.size(); ++index)
      if (record.directories[index].name == name) found = &record.directories[index];
    put_directory(sheet, name, found);
  }
  put_numbers(sheet, Version::v3, record.relocations);
}

// Only the signs tell the key `http://` from `http`.
std::string pattern_field(std::string_view key) {
  return "with_" + as_field(key) + (key.ends_with("://") ? "_scheme" : "");
}

void lay_out_v3(Sheet& sheet, const Record& record) {
  sheet.start_block("general");
  put_numbers(sheet, Version::v3, record.general);
  sheet.put_all("start_bytes", record.general.start_bytes);

  put_bytes_and_strings(sheet, record);
  for (const auto [key, count] : std::views::zip(pattern_keys, record.strings.string_counts))
    sheet.put_as([&] { return pattern_field(key); }, count);

  put_header_v3(sheet, record);
  put_sections_v3(sheet, record);
  put_imports<Signs::positive>(sheet, record);

  sheet.start_block("exports");
  sheet.put("any", record.exports.empty() ? 0 : 128);  // the reference meant to count them
  put_hashed<128>(sheet, "names", record.exports);

  put_directories_v3(sheet, record);

  sheet.start_block("richheader");
  sheet.put("count", record.richheader.size() / 2);
  sheet.put_hashed<32>("tools", [&](auto& bins) {
    for (std::size_t at = 0; at + 1 < record.richheader.size(); at += 2)
      bins.add(std::to_string(record.richheader[at]), double(record.richheader[at + 1]));
  });

  sheet.start_block("authenticode");
  put_numbers(sheet, Version::v3, record.authenticode);

  sheet.start_block("pefilewarnings");
  for (const std::string_view key : warning_keys)
    sheet.put_as([&] { return as_field(key); }, record.warnings.contains(key));
  sheet.put("count", record.warnings.size());
}

}  // namespace

void lay_out(const Record& record, Dialect dialect, Sheet& sheet) {
  record.version == Version::v2 ? lay_out_v2(sheet, record, dialect) : lay_out_v3(sheet, record);
}

}  // namespace malrefine::ember
