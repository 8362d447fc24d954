#include "binary/packing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

namespace malrefine {
namespace {

constexpr std::pair<std::string_view, std::string_view> packer_sections[] = {
    {"UPX", "UPX"},          {".aspack", "ASPack"},   {".MPRESS", "MPRESS"}, {".petite", "Petite"},
    {".nsp", "NsPack"},      {"PEC2", "PECompact"},   {".vmp", "VMProtect"}, {".Upack", "Upack"},
    {".themida", "Themida"}, {".winlice", "Themida"}, {".enigma", "Enigma"}};

// In bits a byte. Machine code stays under 6.5, and a sample of compressed data is near 7.8.
constexpr double random_entropy = 7.3;
constexpr std::size_t sample_size = 1024, max_samples = 16, min_samples = 4;

bool looks_random(Bytes sample) {
  std::array<std::uint16_t, 256> counts{};
  for (const std::byte byte : sample) ++counts[std::to_integer<std::size_t>(byte)];
  double entropy = 0;
  for (const auto count : counts)
    if (const double share = count / double{sample_size}; count != 0)
      entropy -= share * std::log2(share);
  return entropy > random_entropy;
}

// Cryptographic libraries keep random tables among their code, so most samples must agree.
bool is_mostly_random(Bytes bytes) {
  const auto samples = std::min(max_samples, bytes.size() / sample_size);
  if (samples < min_samples) return false;
  std::size_t ordinary = 0;
  for (std::size_t index = 0; index < samples && ordinary <= samples / 4; ++index)
    ordinary += !looks_random(bytes.subspan(bytes.size() / samples * index, sample_size));
  return ordinary <= samples / 4;
}

}  // namespace

std::optional<std::string> why_packed(const ImageBuilder& image) {
  for (const Section& section : image.sections)
    for (const auto& [prefix, packer] : packer_sections)
      if (section.name.starts_with(prefix))
        return std::format("section {:?} is one that {} makes", section.name, packer);
  if (as_text(image.file).substr(0, 1024).contains("UPX!")) return "it has a UPX header";
  if (image.empty_code_size != 0) {
    return std::format("{} bytes of executable memory have no content in the file",
                       image.empty_code_size);
  }
  for (const Section& section : image.sections) {
    // Without section headers, an ELF segment may hold compressed resources beside ordinary code.
    if (section.executable && (section.name != "LOAD" || image.functions.empty()) &&
        is_mostly_random(image.bytes_at(section.address)))
      return std::format("the code in {:?} looks compressed or encrypted", section.name);
  }
  const Section* const start = image.section_at(image.entry_point);
  // Older drivers start in INIT, which is writable because it holds their imports too.
  if (image.entry_point != 0 && start && start->writable && start->name != "INIT")
    return std::format("the entry point is in the writable section {:?}", start->name);
  return std::nullopt;
}

}  // namespace malrefine
