// Samples travel in zip archives so that nothing runs or quarantines them on the way. Members are
// therefore unpacked in memory only, within an allowance that stops archives built to exhaust it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/inputs.h"

struct archive;
struct archive_entry;

namespace malrefine {

inline constexpr std::size_t max_zip_depth = 4;  // archives inside each other, the outermost too
inline constexpr std::uint64_t max_zip_members = 100'000;
inline constexpr std::uint64_t max_zip_expansion = 100;  // times the outermost archive's size,
inline constexpr std::uint64_t min_zip_allowance = std::uint64_t{256} << 20;  // or this if more

// What an archive and all the archives inside it may still yield.
struct ZipAllowance {
  std::uint64_t members = max_zip_members;
  std::uint64_t bytes = min_zip_allowance;
};

[[nodiscard]] bool is_zip(Bytes bytes);

// `archive_read_next_header`, with the name in UTF-8.
[[nodiscard]] int next_header(archive* reader, archive_entry*& entry, std::string& name);

// Whether to unpack the member of that name. One that is not unpacked comes without content.
using Wanted = std::function<bool(const std::string&)>;

class ZipReader {
 public:
  ZipReader(std::string name, Content content, const std::string& password);

  // The next file in the archive. A fault of the archive itself comes last, under its name.
  [[nodiscard]] std::optional<Input> next(ZipAllowance& allowance, const Wanted& wanted = {});

 private:
  [[nodiscard]] Input stop(std::unexpected<Error> error);
  [[nodiscard]] std::string last_error() const;
  [[nodiscard]] Result<Content> unpack(std::uint64_t size, bool encrypted, ZipAllowance& allowance);

  std::string name_;
  Content content_;
  Pass pass_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool opened_ = false;
  bool found_file_ = false;
};

// Archives inside each other, which share one allowance.
class OpenZips {
 public:
  explicit OpenZips(std::string password) : password_(std::move(password)) {}

  // Its members come next, before the rest of the archive that it is in.
  [[nodiscard]] Result<> open(const std::string& name, const Content& content);
  [[nodiscard]] std::optional<Input> next(const Wanted& wanted = {});

 private:
  std::string password_;
  std::vector<ZipReader> archives_;  // the innermost last
  ZipAllowance allowance_;
};

}  // namespace malrefine
