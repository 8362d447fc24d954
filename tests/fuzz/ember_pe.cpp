// Any file, to the raw record of each EMBER version. Its vector must be finite, and must be the
// same after the record has been written as JSON and read again.
#include <algorithm>
#include <cmath>
#include <vector>

#include "ember/extract.h"
#include "ember/json.h"
#include "ember/vector.h"
#include "target.h"

using namespace malrefine;

namespace {

std::vector<float> vector_of(const ember::Record& record) {
  std::vector<float> values(ember::width_of(record.version));
  ember::vectorise(record, ember::Dialect::chars, values);
  return values;
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static ember::RecordParser parser;
  for (const auto version : {ember::Version::v2, ember::Version::v3}) {
    const auto record = ember::extract(std::as_bytes(std::span(data, size)), version);
    fuzz::require(record.has_value() == (size != 0), "only an empty file is refused");
    if (!record) continue;
    const std::vector<float> values = vector_of(*record);
    fuzz::require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
                  "every column is finite");
    std::string line;
    ember::append_json(line, *record);
    const auto again = parser.parse(line);
    fuzz::require(again && vector_of(*again) == values, "JSON keeps the vector");
  }
  return 0;
}
