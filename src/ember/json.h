// Raw records as lines of JSON, with the keys of the published data sets.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "ember/record.h"

namespace malrefine::ember {

inline constexpr std::size_t max_record_length = std::size_t{256} << 20;

// Keeps its buffers from one line to the next; each thread needs its own.
class RecordParser {
 public:
  RecordParser();
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  ~RecordParser();

  // Tells the version from the record itself. Unknown keys are skipped. The text or number under
  // `class_key`, such as `family`, becomes the record's `class_name`.
  [[nodiscard]] Result<Record> parse(std::string_view line, std::string_view class_key = "class");

 private:
  struct Buffers;
  std::unique_ptr<Buffers> buffers_;
};

// Appends one object and no line break. `label`, `class`, `path` and `damage` are written if the
// record has them.
void append_json(std::string& out, const Record& record);

}  // namespace malrefine::ember
