#include "detect/malign.h"

#include <ranges>

#include "base/parallel.h"
#include "base/progress.h"
#include "detect/profile.h"
#include "model/vocabulary.h"

namespace malrefine::detect {
namespace {

using stream::Stream;

constexpr double inverse_penalty = 0.05;
constexpr std::size_t max_malign_classes = 512, max_instructions = std::size_t{1} << 26;

// What the model reads of a stream.
struct Reading {
  model::Vocabulary vocabulary;
  bool code = false;
  std::size_t max_length = 0;

  [[nodiscard]] std::string bytes_of(const Stream& stream) const {
    if (code) return stream::code_bytes(stream, max_length);
    std::string bytes;
    for (const model::Id id : vocabulary.encode(stream, max_length))
      bytes += static_cast<char>(std::min<model::Id>(id, UINT8_MAX));
    return bytes;
  }
};

class Malign final : public Detector {
 public:
  explicit Malign(model::Reader& reader)
      : classes_(reader.words("classes")),
        reading_{.vocabulary = model::Vocabulary::read(reader),
                 .code = reader.integer("reads_code", 0, 1) == 1,
                 .max_length =
                     static_cast<std::size_t>(reader.integer("max_length", 1, max_instructions))},
        profiles_(Profiles::read(reader)) {
    reader.require(classes_.size() >= 2 && classes_.size() <= max_malign_classes, "classes");
    const auto features = static_cast<std::int64_t>(profiles_.feature_count());
    linear_.weights.assign_range(reader.tensor("weights", {features, std::ssize(classes_)}));
    linear_.biases.assign_range(reader.tensor("biases", {std::ssize(classes_)}));
  }

  [[nodiscard]] const std::vector<std::string>& classes() const override { return classes_; }

  [[nodiscard]] Result<std::size_t> check(const Stream& stream) const override {
    if (reading_.code && !stream.tokens.empty() && !stream.has_code())
      return fail("the model reads instruction bytes, and the sample has only mnemonics",
                  "give the executable, or train the model on opcode lists");
    return reading_.vocabulary.count_unknown(stream);
  }

  [[nodiscard]] Result<Logits> logits(std::span<const Stream> streams) const override {
    Logits logits(streams.size());
    parallel_each(streams.size(), 1, [&](std::size_t i) {
      logits[i] = linear_.logits(profiles_.features(reading_.bytes_of(streams[i])));
    });
    return logits;
  }

 private:
  std::vector<std::string> classes_;
  Reading reading_;
  Profiles profiles_;
  Linear linear_;
};

std::vector<Samples> by_class(std::span<const std::string> samples,
                              std::span<const std::size_t> labels, const Training& training) {
  std::vector<Samples> classes(training.classes.size());
  for (const auto& [sample, label] : std::views::zip(samples, labels))
    classes[label].emplace_back(sample);
  Random random(training.seed);
  for (Samples& members : classes) random.shuffle(members);
  return classes;
}

}  // namespace

Result<model::ModelFile> train_malign(const Training& training) {
  const std::span<const Stream> streams = training.train;
  const auto classes = std::ssize(training.classes);
  if (classes < 2 || std::cmp_greater(classes, max_malign_classes))
    return fail(std::format("MAlign takes 2 to {} classes, not {}", max_malign_classes, classes),
                "check the labels");
  const Reading reading{.vocabulary = model::Vocabulary::of(streams),
                        .code = std::ranges::all_of(streams, &Stream::has_code),
                        .max_length = std::min(training.max_length, max_instructions)};
  std::vector<std::string> samples(streams.size());
  std::vector<std::size_t> labels(streams.size());
  parallel_each(streams.size(), 16, [&](std::size_t i) {
    samples[i] = reading.bytes_of(streams[i]);
    labels[i] = training.class_of(streams[i]);
  });

  Progress progress("training MAlign", 3);
  const Profiles profiles = Profiles::of(by_class(samples, labels, training));
  if (profiles.consensus().empty())
    return fail("no two samples of a class have a stretch of code in common",
                "give MAlign more or longer samples, or choose another detector");
  progress.advance();
  std::vector<Features> rows(samples.size());
  parallel_each(rows.size(), 1, [&](std::size_t i) { rows[i] = profiles.features(samples[i]); });
  progress.advance();
  Linear linear = fit_logistic(rows, labels,
                               {.features = profiles.feature_count(),
                                .classes = training.classes.size(),
                                .c = inverse_penalty});
  progress.advance();

  model::ModelFile file{.settings = {{"kind", "malign"}}};
  file.set("classes", training.classes);
  file.set("max_length", static_cast<double>(reading.max_length));
  file.set("reads_code", reading.code ? 1 : 0);
  reading.vocabulary.write(file);
  profiles.write(file);
  file.tensors["weights"] = {{std::ssize(linear.weights) / classes, classes},
                             std::move(linear.weights)};
  file.tensors["biases"] = {{classes}, std::move(linear.biases)};
  return file;
}

Result<std::unique_ptr<Detector>> load_malign(const model::ModelFile& file) {
  model::Reader reader(file);
  auto detector = std::make_unique<Malign>(reader);
  if (const auto read = reader.finish(); !read) return fail(read);
  return detector;
}

}  // namespace malrefine::detect
