// Writes that either happen whole or leave the old file as it was.
#pragma once

#include <filesystem>
#include <string>

#include "base/bytes.h"
#include "base/error.h"

namespace malrefine {

// Replaces `path` with `bytes`. The umask narrows `permissions`, as for any new file.
[[nodiscard]] Result<> write_atomically(
    const std::string& path, Bytes bytes,
    std::filesystem::perms permissions = static_cast<std::filesystem::perms>(0666));

// With the folders above it, unless it is there already.
[[nodiscard]] Result<> make_folder(const std::string& path);

}  // namespace malrefine
