#include "audit/stages.h"

#include <format>

namespace malrefine::audit {
namespace {

constexpr const char *format_key = "audit_format", *format_version = "1";

}  // namespace

Stages::Stages(const std::string& audit_folder, std::string fingerprint, const Listener& listener)
    : folder_(audit_folder + "/fitted"),
      fingerprint_(std::move(fingerprint)),
      only_reads_(fingerprint_.empty()),
      listener_(listener) {}

Result<model::ModelFile> Stages::stored(const std::string& name) {
  auto file = model::load(std::format("{}/{}.safetensors", folder_, name));
  if (!file) {
    return fail(std::format("its stage {:?} cannot be used: {}", name, file.error().cause),
                "name the folder of an audit that ran to its end");
  }
  if (const std::string& version = file->settings[format_key]; version != format_version) {
    return fail(std::format("its stage {:?} has format version {:?}, but this release reads {}",
                            name, version, format_version),
                "upgrade malrefine");
  }
  if (fingerprint_.empty()) fingerprint_ = file->settings["fingerprint"];
  if (file->settings["fingerprint"] != fingerprint_)
    return fail("its stages come from different runs", "run that audit again, to its end");
  return file;
}

Result<model::ModelFile> Stages::get(const std::string& name, const Make& make) {
  if (auto file = stored(name); file || only_reads_) {
    if (!only_reads_) listener_.note("audit", name + ": kept from an earlier run");
    return file;
  }
  const Stopwatch stopwatch;
  const std::string path = std::format("{}/{}", folder_, name);
  auto file = make(path + ".checkpoint");
  if (!file) return file;
  file->settings[format_key] = format_version;
  file->settings["fingerprint"] = fingerprint_;
  if (auto saved = save(*file, path + ".safetensors"); !saved) {
    saved.error().cause = std::format("{:?}: {}", path + ".safetensors", saved.error().cause);
    return fail(saved);
  }
  tell_time(listener_, name, stopwatch);
  return file;
}

void tell_time(const Listener& listener, std::string_view stage, const Stopwatch& stopwatch) {
  listener.note("audit", std::format("{}: {:.2f} s", stage, stopwatch.seconds()));
}

}  // namespace malrefine::audit
