// The 77 patterns that v3 looks for in strings, all in one pass over each string.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ember/record.h"

namespace malrefine::ember {

// In the order of their columns, which is also that of their bytes.
// clang-format off
inline constexpr std::array<std::string_view, pattern_count> pattern_keys{
    ".click(", "/EmbeddedFile", "/FlateDecode", "/URI", "/bin/", "/dev/", "/proc/", "/tmp/",
    "/usr/", "<script", "Invoke-Command", "Invoke-Expression", "Start-process", "base64",
    "base64string", "btc_wallet", "cache", "certificate", "clipboard", "command", "connect",
    "cookie", "create", "crypt", "debug", "decode", "delete", "desktop", "directory", "disk",
    "dos_msg", "download", "email_addr", "encode", "enum", "environment", "exit", "file",
    "file_path", "ftp", "get", "hidden", "hostname", "html", "http", "http://", "https://",
    "install", "internet", "ipv4_addr", "ipv6_addr", "javascript", "keyboard", "mac_addr", "memory",
    "module", "mutex", "onlick", "password", "post", "powershell", "privilege", "process",
    "registry_key", "remote", "resource", "security", "service", "shell", "snapshot", "system",
    "thread", "token", "url", "useragent", "wallet", "window",
};
// clang-format on

// The place of a key in `pattern_keys`, or `pattern_count`.
[[nodiscard]] std::size_t pattern_index(std::string_view key);

// Counts, for each pattern, the strings that hold it at least once.
class PatternCounter {
 public:
  void add(std::string_view text);
  [[nodiscard]] const std::array<std::uint64_t, pattern_count>& counts() const { return counts_; }

 private:
  std::uint64_t strings_ = 0;
  std::array<std::uint64_t, pattern_count> counts_{}, last_string_{};
};

}  // namespace malrefine::ember
