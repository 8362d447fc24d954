// Undo files: one JSON record for each cleaned file, with the bytes that cleaning replaced.
//
// A record holds the hashes of both versions, so it can neither be applied to the wrong file nor,
// once damaged, give back anything but the original.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"

namespace malrefine::patch {

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// One line. `name` is that of the cleaned copy, within its folder.
[[nodiscard]] std::string undo_record(std::string_view name, Bytes original, Bytes cleaned,
                                      std::span<const Extent> changes);

class UndoFile {
 public:
  [[nodiscard]] static Result<UndoFile> parse(Bytes text);

  // `path` decides only between originals that gave the same cleaned copy.
  [[nodiscard]] Result<std::vector<std::byte>> restore(std::string_view path, Bytes cleaned) const;

  struct Record {
    std::string name;
    std::string original_hash;
    std::vector<Extent> changes;
    std::vector<std::byte> replaced;  // of all the changes, in a row
  };

 private:
  std::multimap<std::string, Record> records_;  // by the hash of the cleaned copy
};

}  // namespace malrefine::patch
