#include "audit/inputs.h"

#include <format>
#include <numeric>

#include "audit/ngrams.h"
#include "evaluate/cautions.h"
#include "table/distinct.h"

namespace malrefine::audit {
namespace {

using stream::Stream;
using Paths = std::vector<std::string>;

void tell(const Listener& listener, std::span<const data::Problem> problems) {
  for (const auto& [name, error] : problems) listener.left_out(name, error);
}

Result<table::Table> read_table(const Paths& paths, const table::LoadOptions& options,
                                const Listener& listener) {
  auto loaded = table::load(paths, options);
  if (!loaded) return fail(loaded);
  for (const std::string& note : loaded->notes) listener.note(paths.front(), note);
  tell(listener, loaded->problems);
  return std::move(loaded->table);
}

// Executables are extracted as the training rows were.
Result<table::Table> read_like(const Description& description, const Paths& paths,
                               table::LoadOptions options, const Listener& listener) {
  if (!options.version) options.version = description.header.version;
  if (!options.dialect) options.dialect = description.header.dialect;
  return read_table(paths, options, listener).and_then([&](table::Table&& table) {
    return conformed(std::move(table), description);
  });
}

Result<std::vector<Stream>> read_streams(const Paths& paths, const data::DataOptions& options,
                                         const Listener& listener) {
  auto dataset = data::load_samples(paths, options);
  if (!dataset) return fail(dataset);
  tell(listener, dataset->problems);
  return std::move(dataset->streams);
}

Result<std::vector<Stream>> read_data_streams(const Settings& settings, std::size_t max_length) {
  return read_streams(settings.data,
                      {.label_table = settings.reading.label_table,
                       .inputs = settings.reading.inputs,
                       .read = {.code = {.max_length = max_length}},
                       .needs_labels = settings.fitted.empty()},
                      settings.listener);
}

// The n-grams are chosen on the training part, so the split comes before the rows, and duplicates
// are found after it.
Result<> split_streams(Data& data) {
  auto& [description, samples, streams] = data;
  samples.keys.resize(streams.size());
  std::ranges::iota(samples.keys, 0);
  if (auto split = samples.split(description.seed, description.classes); !split) return split;
  count_ngrams(streams, commonest_ngrams(streams, samples.rows_in(Part::train, 0)), samples.table);
  samples.keys = keys_of(samples.table.rows);
  samples.drop_duplicates();
  return samples.check_parts();
}

Result<> split_table(Data& data) {
  if (auto narrow = check_width(data.samples.table); !narrow) return narrow;
  data.samples.drop_duplicates();
  return data.samples.split(data.description.seed, data.description.classes);
}

}  // namespace

Result<> check_width(const table::Table& table) {
  if (table.columns.size() <= max_width) return {};
  return fail(
      std::format("it has {} columns, over the limit of {}", table.columns.size(), max_width),
      "leave some out");
}

Result<Data> read_for_fitting(const Settings& settings) {
  const std::size_t max_length = settings.opcodes.wanted ? settings.opcodes.max_length : 0;
  Result<std::vector<Stream>> streams;
  Result<table::Table> table;
  if (settings.opcodes.wanted) {
    streams = read_data_streams(settings, max_length);
    table = streams.transform([](const auto& all) { return table_of(all); });
  } else {
    table::LoadOptions options = settings.reading;
    options.needs_labels = true;
    table = read_table(settings.data, options, settings.listener);
  }
  const auto classes = table.and_then([&](const table::Table& labelled) {
    return choose_classes(labelled, settings.fitting.positive);
  });
  if (!classes) return fail(classes);

  Data data{
      .description = {.max_length = max_length, .classes = *classes, .seed = settings.fitting.seed},
      .samples = {std::move(*table), *classes},
      .streams = std::move(*streams)};
  if (auto split = settings.opcodes.wanted ? split_streams(data) : split_table(data); !split)
    return fail(split);
  const table::Table& all = data.samples.table;
  const auto cautions =
      evaluate::cautions(all, data.samples.rows_in(Part::train, 0), settings.fitting.positive,
                         settings.reading.label_column);
  if (!cautions) return fail(cautions);
  for (const std::string& caution : *cautions)
    settings.listener.note(settings.data.front(), caution);
  data.description.header = header_of(all);
  return data;
}

Result<Data> read_for_applying(const Settings& settings, const Description& description) {
  if (!description.is_ngrams()) {
    return read_like(description, settings.data, settings.reading, settings.listener)
        .transform([&](table::Table&& table) {
          return Data{description, {std::move(table), description.classes}};
        });
  }
  return read_data_streams(settings, description.max_length).transform([&](auto streams) {
    table::Table table = table_of(streams);
    count_ngrams(streams, description.header.columns, table);
    return Data{description, {std::move(table), description.classes}, std::move(streams)};
  });
}

Result<table::Table> read_side(const std::string& path, const Settings& settings,
                               const Description& description) {
  table::LoadOptions options = settings.reading;
  options.label_table.clear();
  // The sides need not have the column of labels that the data has.
  if (auto labelled = read_like(description, {path}, options, settings.listener);
      labelled || options.label_column.empty())
    return labelled;
  options.label_column.clear();
  return read_like(description, {path}, options, settings.listener);
}

Result<std::vector<Stream>> read_side_streams(const std::string& path, const Settings& settings,
                                              bool without_proved) {
  return read_streams(
      {path},
      {.inputs = settings.reading.inputs,
       .read = {.code = {.without_proved = without_proved, .with_code = without_proved}},
       .needs_labels = false},
      settings.listener);
}

}  // namespace malrefine::audit
