// JSON output, on simdjson's builder.
#pragma once

#include <simdjson.h>

#include <string_view>

#include "base/text.h"

namespace malrefine {

using JsonBuilder = simdjson::builder::string_builder;

// JSON cannot hold a file name that is not UTF-8, so such a name is stored with escapes.
[[nodiscard]] inline std::string json_name(std::string_view name) {
  return simdjson::validate_utf8(name) ? std::string(name) : printable(name);
}

// Appends `before`, which is JSON already, and then the value.
template <class Value>
void put(JsonBuilder& json, std::string_view before, const Value& value) {
  json.append_raw(before);
  if constexpr (std::integral<Value>) {
    json.append(value);
  } else {
    json.escape_and_append_with_quotes(std::string_view(value));
  }
}

}  // namespace malrefine
