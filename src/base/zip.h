// Samples travel in zip archives so that nothing runs or quarantines them on the way. Members are
// therefore unpacked in memory only, within an allowance that stops archives built to exhaust it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/inputs.h"

struct archive;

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

class ZipReader {
 public:
  ZipReader(std::string name, Content content, const std::string& password);

  // The next file in the archive. A fault of the archive itself comes last, under its name.
  [[nodiscard]] std::optional<Input> next(ZipAllowance& allowance);

 private:
  [[nodiscard]] Input stop(std::unexpected<Error> error);
  [[nodiscard]] std::string last_error() const;
  [[nodiscard]] Result<Content> unpack(std::uint64_t size, bool encrypted, ZipAllowance& allowance);

  std::string name_;
  Content content_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool opened_ = false;
  bool found_file_ = false;
};

}  // namespace malrefine
