#include "evaluate/train_forest.h"

#include <format>
#include <map>
#include <ranges>

#include "base/parallel.h"
#include "base/random.h"
#include "base/text.h"
#include "detect/ensemble.h"
#include "detect/feature_model.h"
#include "detect/verdict.h"
#include "metrics/confusion.h"
#include "metrics/ranking.h"

namespace malrefine::evaluate {
namespace {

// The first bytes, is_pe, the machine and the subsystem, as EMBER2024's own training marks them.
constexpr std::array<std::size_t, 7> categorical_in_v3{2, 3, 4, 5, 6, 701, 702};

struct Task {
  std::vector<std::string> classes;
  std::vector<std::int32_t> class_of;  // for each row of the table that takes part
  std::vector<std::size_t> train, validation;
};

Result<Task> task_of(const table::Table& table, std::span<const std::size_t> rows,
                     const std::string& positive, Random random) {
  std::vector<std::string> names = table.classes;
  if (!positive.empty()) {
    const auto chosen = detect::choose_positive(names, positive);
    if (!chosen) return fail(chosen);
    for (std::size_t i = 0; i < names.size(); ++i)
      if (!chosen->is_class[i]) names[i] = detect::other_classes;
  }
  std::map<std::string, std::vector<std::size_t>> classes;
  for (const std::size_t row : rows) classes[names[table.labels[row]]].push_back(row);
  if (classes.size() < 2)
    return fail(std::format("a detector needs two classes, but the distinct rows have {}",
                            classes | std::views::keys),
                "add samples of another class, or name the column of labels with --label");
  if (classes.size() > 10 && 2 * classes.size() > rows.size())
    return fail(
        std::format("{} have {} different labels", counted(rows.size(), "row"), classes.size()),
        "name the column of classes with --label");
  Task task{.class_of = std::vector<std::int32_t>(table.rows.size())};
  for (auto& [name, members] : classes) {
    random.shuffle(members);
    for (std::size_t i = 0; i < members.size(); ++i) {
      task.class_of[members[i]] = static_cast<std::int32_t>(task.classes.size());
      (i < (members.size() + 2) / 5 ? task.validation : task.train).push_back(members[i]);
    }
    task.classes.push_back(name);
  }
  std::ranges::sort(task.train);
  std::ranges::sort(task.validation);
  return task;
}

// The rows where they lie, as runs of neighbours.
std::vector<MatrixView> runs_of(const table::Rows& all, std::span<const std::size_t> rows) {
  std::vector<MatrixView> runs;
  for (const std::size_t row : rows) {
    const float* const start = all[row].data();
    if (runs.empty() || runs.back().data + runs.back().values().size() != start)
      runs.push_back({.data = start, .rows = 0, .width = all.width()});
    ++runs.back().rows;
  }
  return runs;
}

std::optional<Validation> validate(const detect::FeatureModel& model, const table::Rows& all,
                                   const Task& task) {
  const std::size_t classes = task.classes.size(), count = task.validation.size();
  std::vector<double> log_odds(count * classes);
  parallel_ranges(count, 256, [&](std::size_t begin, std::size_t end) {
    for (; begin < end; begin += 256) {
      const Matrix rows =
          all.gather(std::span(task.validation).subspan(begin, std::min(end - begin, 256UZ)));
      std::ignore = model.class_log_odds(rows, std::span(log_odds).subspan(begin * classes));
    }
  });
  const auto positive = detect::choose_positive(task.classes, "");
  double auc = 0, f1 = 0, measured = 0;
  for (std::size_t k = 0; k < (positive ? 1 : classes); ++k) {
    const auto side = positive.value_or(detect::one_class(task.classes, k));
    std::vector<double> scores;
    std::vector<std::uint8_t> truth;
    metrics::Confusion confusion;
    for (std::size_t i = 0; i < count; ++i) {
      const auto row = std::span(log_odds).subspan(i * classes, classes);
      scores.push_back(positive ? detect::log_odds_in(row, side) : row[k]);
      truth.push_back(side.is_class[task.class_of[task.validation[i]]] ? 1 : 0);
      confusion.add(truth.back() != 0, scores.back() >= (positive ? 0 : std::ranges::max(row)));
    }
    const auto ranking = metrics::ranking(scores, truth);
    if (!ranking) continue;
    ++measured;
    auc += ranking->auc.value;
    f1 += confusion.f1();
  }
  if (measured == 0) return std::nullopt;
  return Validation{auc / measured, f1 / measured};
}

}  // namespace

Result<TrainedForest> train_forest(const table::Table& table, std::span<const std::size_t> rows,
                                   const std::string& positive, detect::BoostOptions options,
                                   std::uint64_t seed) {
  const auto task = task_of(table, rows, positive, Random(seed));
  if (!task) return fail(task);
  if (table.has_own_names || table.version) options.columns = table.columns;
  if (table.version == ember::Version::v3) options.categorical.assign_range(categorical_in_v3);
  std::vector<std::int32_t> labels;
  labels.reserve(task->train.size());
  for (const std::size_t row : task->train) labels.push_back(task->class_of[row]);
  auto text = detect::train_boosted(runs_of(table.rows, task->train), labels, task->classes.size(),
                                    options, seed);
  if (!text) return fail(text);
  if (text->contains("\nfeature_importances:\n\n"))
    return fail("no column tells the classes apart in enough rows to be split on",
                "add samples, or check the labels");

  TrainedForest trained{
      .text = detect::annotated(std::move(*text), task->classes,
                                {.version = table.version, .dialect = table.dialect})};
  const auto model = detect::open_feature_model(Content{.bytes = as_bytes(trained.text)});
  if (!model) return fail(model);
  trained.validation = validate(**model, table.rows, *task);
  return trained;
}

}  // namespace malrefine::evaluate
