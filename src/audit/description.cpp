#include "audit/description.h"

#include <charconv>
#include <utility>

#include "detect/line_up.h"

namespace malrefine::audit {

table::Table header_of(const table::Table& table) {
  return {.columns = table.columns,
          .has_own_names = table.has_own_names,
          .version = table.version,
          .dialect = table.dialect};
}

model::ModelFile save(const Description& description) {
  const auto& [header, max_length, classes, seed] = description;
  model::ModelFile file{.settings = {{"kind", "audit"}, {"seed", std::to_string(seed)}}};
  file.set("columns", header.columns);
  file.set("has_own_names", header.has_own_names ? 1 : 0);
  file.set("ember", header.version ? std::to_underlying(*header.version) : 0);
  file.set("dialect", header.dialect ? std::to_underlying(*header.dialect) : -1);
  file.set("max_length", static_cast<double>(max_length));
  file.set("name", std::span(&classes.name, 1));
  file.set("positive", classes.positive);
  file.set("negative", classes.negative);
  return file;
}

Result<Description> load_description(const model::ModelFile& file) {
  model::Reader reader(file);
  Description description{
      .header = {.columns = reader.words("columns"),
                 .has_own_names = reader.integer("has_own_names", 0, 1) != 0},
      .max_length = static_cast<std::size_t>(reader.integer("max_length", 0, INT32_MAX)),
      .classes = {.positive = reader.words("positive"), .negative = reader.words("negative")}};
  const std::size_t width = description.width();
  reader.require(width > 0 && width <= max_width, "columns");
  if (reader.integer("ember", 0, 3) != 0)
    description.header.version = ember::version_of_width(width);
  if (const auto dialect = reader.integer("dialect", -1, 1); dialect >= 0)
    description.header.dialect = static_cast<ember::Dialect>(dialect);
  for (const std::string& name : reader.words("name")) description.classes.name = name;
  const std::string seed = reader.text("seed");
  const auto read = std::from_chars(seed.data(), seed.data() + seed.size(), description.seed);
  reader.require(read.ec == std::errc{}, "seed");
  return reader.finish().transform([&] { return std::move(description); });
}

Result<table::Table> conformed(table::Table table, const Description& description) {
  const table::Table& header = description.header;
  detect::Schema schema{
      .width = description.width(), .version = header.version, .dialect = header.dialect};
  if (header.has_own_names) schema.columns = header.columns;
  const auto order = line_up(schema, table);
  if (!order) return fail(order);
  if (!order->is_identity) {
    Matrix rows(table.rows.size(), schema.width);
    for (std::size_t row = 0; row < rows.rows; ++row) order->apply(table.rows[row], rows[row]);
    table.rows = {};
    table.rows.append(std::move(rows));
  }
  table.columns = header.columns;
  return table;
}

}  // namespace malrefine::audit
