#include "patch/clean.h"

#include <algorithm>

namespace malrefine::patch {
namespace {

constexpr std::byte nop{0x90};

// The ones' complement sum of 16-bit words, plus the size. The field itself must be zero.
std::uint32_t pe_checksum(Bytes file) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < file.size(); at += 2)
    sum += read_le<std::uint16_t>(file, at).value_or(std::to_integer<std::uint8_t>(file[at]));
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint32_t>(sum + file.size());
}

void update_checksum(Cleaned& cleaned, std::uint64_t offset) {
  const auto field = std::span(cleaned.bytes).subspan(offset, sizeof(std::uint32_t));
  std::ranges::fill(field, std::byte{0});
  const std::uint32_t checksum = pe_checksum(cleaned.bytes);
  std::memcpy(field.data(), &checksum, field.size());
  cleaned.changes.push_back({offset, field.size()});
  cleaned.updates_checksum = true;
}

}  // namespace

Cleaned clean(const prove::Analysis& analysis) {
  const x86::Program& program = analysis.program;
  const Image& image = *analysis.image;
  Cleaned cleaned{.bytes = {image.file.begin(), image.file.end()}};
  for (x86::InstructionId id = 0; id < program.instructions.size(); ++id) {
    if (analysis.proofs.roles[id] != prove::Role::junk) continue;

    const Extent extent{program.offset(id), program.form(id).length};
    const auto bytes = std::span(cleaned.bytes).subspan(extent.offset, extent.size);
    if (bytes.size() == 1 && bytes.front() == nop) continue;
    ++cleaned.instructions;
    std::ranges::fill(bytes, nop);
    auto& changes = cleaned.changes;
    if (!changes.empty() && changes.back().offset + changes.back().size == extent.offset) {
      changes.back().size += extent.size;
    } else {
      changes.push_back(extent);
    }
  }
  if (cleaned.changes.empty()) return cleaned;
  cleaned.voids_signature = image.is_signed;
  if (image.checksum_offset) update_checksum(cleaned, *image.checksum_offset);
  std::ranges::sort(cleaned.changes, {}, &Extent::offset);
  return cleaned;
}

}  // namespace malrefine::patch
