// Lines of raw EMBER records. Whatever is accepted must give a finite vector.
#include <algorithm>
#include <cmath>
#include <vector>

#include "ember/json.h"
#include "ember/vector.h"
#include "target.h"

using namespace malrefine;

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static ember::RecordParser parser;
  const auto record = parser.parse(as_text(std::as_bytes(std::span(data, size))));
  if (!record) {
    fuzz::require(!record.error().message().contains('\x1b'),
                  "a record cannot send escape codes to a terminal");
    return 0;
  }
  std::vector<float> values(ember::width_of(record->version));
  ember::vectorise(*record, ember::Dialect::chars, values);
  fuzz::require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
                "every column is finite");
  return 0;
}
