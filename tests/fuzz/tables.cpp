// CSV, .npy and .npz files, and the rows and labels of .dat files.
#include "base/zip.h"
#include "table/part.h"
#include "target.h"

namespace malrefine::fuzz {
namespace {

void check(const Result<table::Part>& part, bool describes_rows) {
  if (!part) {
    require(!part.error().message().contains('\x1b'),
            "a table cannot send escape codes to a terminal");
    return;
  }
  const table::Rows& rows = part->rows;
  require(rows.size() > 0 && rows.width() > 0, "a table is not empty");
  require(part->about.size() == rows.size() || (!describes_rows && part->about.empty()),
          "each row is described");
  require(part->columns.empty() || part->columns.size() == rows.width(), "each column is named");
  require(rows.gather(std::array{0UZ, rows.size() - 1}).rows == 2, "the rows can be read");
  for (const std::string& note : part->notes)
    require(!note.contains('\x1b'), "notes are printable");
}

}  // namespace
}  // namespace malrefine::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace malrefine;
  const Content content{std::as_bytes(std::span(data, size))};
  if (is_compressed(content.bytes)) return 0;  // the fuzzer of streams has those
  if (as_text(content.bytes).starts_with('\x93') || is_zip(content.bytes)) {
    fuzz::check(table::read_numpy(content, {}), false);
    std::ignore = table::read_numpy_labels(content);
    fuzz::check(table::read_dat(content, content.bytes.last(size / 8), {}), false);
  } else {
    fuzz::check(table::read_delimited(Unpacker(content), {}, table::Wants::features), true);
    std::ignore = table::read_delimited(Unpacker(content), {}, table::Wants::about);
  }
  return 0;
}
