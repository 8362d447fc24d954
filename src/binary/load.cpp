// Picks the format, and runs the steps that all formats share.
#include "binary/load.h"

#include <format>

#include "binary/builder.h"
#include "binary/elf.h"
#include "binary/go.h"
#include "binary/packing.h"
#include "binary/pe.h"

namespace malrefine {
namespace {

Result<> load_raw(ImageBuilder& image, Arch arch, Address base) {
  const Address last = arch == Arch::x64 ? UINT64_MAX - 1 : UINT32_MAX;
  if (base > last || image.file.size() - 1 > last - base) {
    return fail(std::format("at {:#x} the code does not fit in {} memory", base, name_of(arch)),
                "pass a lower --base");
  }
  image.arch = arch;
  image.base = image.entry_point = base;
  image.map({.name = "raw", .address = base, .size = image.file.size(), .executable = true});
  image.add_entry(base, Entry::Kind::function);
  return {};
}

Result<> load_executable(ImageBuilder& image) {
  const auto text = as_text(image.file);
  if (!text.starts_with("MZ") && !text.starts_with("\177ELF")) {
    return fail("it is not a PE or ELF executable",
                "for bare code or a memory dump, pass --raw x86 or --raw x64");
  }
  return (text.starts_with("MZ") ? load_pe(image) : load_elf(image)).transform([&] {
    if (image.entry_point != 0) image.add_entry(image.entry_point, Entry::Kind::function);
    if (image.entry_point != 0 && !image.is_code(image.entry_point))
      image.warn(std::format("the entry point {:#x} is not in the file's code", image.entry_point));
    read_go_functions(image);
    image.packed = why_packed(image);
  });
}

}  // namespace

Result<Image> load_image(Bytes file, const LoadOptions& options) {
  if (file.empty()) return fail("the file is empty", "copy or extract the sample again");
  ImageBuilder image(file);
  const auto loaded =
      options.raw ? load_raw(image, *options.raw, options.base) : load_executable(image);
  if (!loaded) return std::unexpected(loaded.error());
  for (const Address entry : options.entries) {
    if (!image.is_code(entry)) {
      return fail(std::format("--entry {:#x} is outside the code", entry),
                  std::format("give a virtual address in executable memory (the base is {:#x})",
                              image.base));
    }
    image.add_entry(entry, Entry::Kind::function);
  }
  return std::move(image).finish();
}

std::vector<Origin> read_origins(const Image& image) {
  if (image.imports.empty()) return {};
  ImageBuilder again(image.file);
  auto& origins = again.origins.emplace();
  if (!(image.format == Format::pe ? load_pe(again) : load_elf(again))) return {};
  std::ranges::stable_sort(origins, {}, &Origin::slot);
  return std::move(origins);
}

}  // namespace malrefine
