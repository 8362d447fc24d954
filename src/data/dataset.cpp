#include "data/dataset.h"

#include <format>
#include <map>

#include "base/lines.h"
#include "base/pipeline.h"
#include "base/progress.h"
#include "base/text.h"
#include "data/duplicates.h"
#include "data/source.h"

namespace malrefine::data {
namespace {

using stream::Sample;

std::vector<Sample> labelled_samples(const Input& input, const Source& source,
                                     const DataOptions& options) {
  if (!input.content) return {{input.name, fail(input.content)}};
  auto samples = stream::read_samples(input.name, *input.content, options.read);
  if (!samples) return {{input.name, fail(samples)}};
  for (auto& [id, stream] : *samples) {
    if (!stream) continue;
    auto label = source.label_of(stream->id, stream->label, input.name, input.content->bytes);
    if (label && label->empty()) label = std::unexpected(source.missing_label());
    stream->label = label.value_or("");
    if (!label && options.needs_labels) stream = fail(label);
  }
  return std::move(*samples);
}

void add_samples(const std::string& path, const Source& source, const DataOptions& options,
                 Dataset& dataset) {
  InputReader reader({path}, options.inputs);
  // The members of archives are not counted beforehand, so the bar may be full early.
  std::size_t files_left = files_under(path).size();
  Progress progress("reading", files_left);
  pipeline([&] { return reader.next(); },
           [&](const Input& input) {
             return source.is_sample(input.name) ? labelled_samples(input, source, options)
                                                 : std::vector<Sample>{};
           },
           [&](std::vector<Sample> samples) {
             if (files_left > 0) {
               progress.advance();
               --files_left;
             }
             for (auto& [id, stream] : samples) {
               if (stream) {
                 dataset.streams.push_back(std::move(*stream));
               } else {
                 dataset.problems.push_back({id, stream.error()});
               }
             }
           });
}

// Labels that differ only in case are one class, spelled as it first was.
void unify_case(std::vector<Stream>& streams) {
  std::map<std::string, std::string> spellings;
  for (Stream& stream : streams)
    stream.label = spellings.emplace(lower_case(stream.label), stream.label).first->second;
}

// Where labels are not needed, a class that could not be split is not worth an error.
void find_classes(Dataset& dataset, bool needs_labels) {
  std::map<std::string, std::size_t> sizes;
  for (const Stream& stream : dataset.streams) ++sizes[stream.label];
  std::erase_if(sizes, [&](const auto& entry) {
    return entry.first.empty() || (!needs_labels && entry.second < 3);
  });
  for (Stream& stream : dataset.streams)
    if (!sizes.contains(stream.label)) stream.label.clear();
  for (const auto& [label, size] : sizes) dataset.classes.push_back(label);
}

// The caller never sees the problems of a data set that fails, so the error tells of them.
std::unexpected<Error> refuse(const Dataset& dataset, std::string cause, std::string remedy) {
  if (dataset.conflicts > 0) {
    cause += std::format(", after {} with equal opcodes and different labels were dropped",
                         counted(dataset.conflicts, "sample"));
  }
  if (dataset.problems.empty()) return fail(std::move(cause), std::move(remedy));
  const auto& [name, error] = dataset.problems.front();
  return fail(std::format("{} ({} left out, first {:?}: {})", cause, dataset.problems.size(), name,
                          error.cause),
              dataset.streams.empty() ? error.remedy : remedy);
}

}  // namespace

Result<Dataset> load_samples(const std::vector<std::string>& paths, const DataOptions& options) {
  Dataset dataset;
  for (const std::string& path : paths) {
    const auto source = Source::open(path, {.label_table = options.label_table,
                                            .inputs = options.inputs,
                                            .needs_labels = options.needs_labels});
    if (!source) return fail(source);
    add_samples(path, *source, options, dataset);
  }
  unify_case(dataset.streams);
  if (dataset.streams.empty()) return refuse(dataset, "there are no samples", "check the data");
  return dataset;
}

Result<Dataset> load_dataset(const std::vector<std::string>& paths, const DataOptions& options) {
  auto loaded = load_samples(paths, options);
  if (!loaded) return loaded;
  Dataset dataset = std::move(*loaded);
  drop_duplicates(dataset, options.compares_files);
  find_classes(dataset, options.needs_labels);
  if (dataset.streams.empty()) return refuse(dataset, "there are no samples", "check the data");
  if (options.needs_labels && dataset.classes.size() == 1) {
    return refuse(dataset, std::format("there is only one class, {:?}", dataset.classes.front()),
                  "add samples of another class");
  }
  return dataset;
}

}  // namespace malrefine::data
