#include <ranges>

#include "base/host.h"
#include "base/pipeline.h"
#include "base/text.h"
#include "cli/learning/predict.h"
#include "cli/tables/options.h"
#include "table/pieces.h"

namespace malrefine::cli {
namespace {

using evaluate::FeaturePredictor;
using evaluate::Share;
using table::Argument;

constexpr std::size_t rows_at_once = 256, blocks_shown = 12, texts_shown = 4, text_length = 60;

std::string row_for_person(const Share& share) {
  std::string text = std::format("  {:+8.3f}  {}", share.amount, printable(share.name));
  if (share.value) text += std::format(" = {}", *share.value);
  for (const char* before = ": "; const auto& name : share.texts | std::views::take(texts_shown))
    text += std::exchange(before, ", ") + printable(name.substr(0, text_length));
  if (share.texts.size() > texts_shown)
    text += std::format(" and {} more", share.texts.size() - texts_shown);
  return text + '\n';
}

std::string reasons_for_person(evaluate::Reasons reasons) {
  std::ranges::stable_sort(reasons.blocks, {}, [](const Share& s) { return -std::abs(s.amount); });
  std::string text = row_for_person({"(base)", reasons.base});
  double total = reasons.base, rest = 0;
  for (std::size_t i = 0; const Share& share : reasons.blocks) {
    total += share.amount;
    if (i++ < blocks_shown) {
      text += row_for_person(share);
    } else {
      rest += share.amount;
    }
  }
  if (reasons.blocks.size() > blocks_shown)
    text += row_for_person({std::format("({} more)", reasons.blocks.size() - blocks_shown), rest});
  text += row_for_person({"in all, as log-odds", total});
  if (!reasons.columns.empty()) text += "  The columns that weigh most:\n";
  for (const Share& share : reasons.columns) text += row_for_person(share);
  return text;
}

struct Scorer {
  const detect::FeatureModel& model;
  const evaluate::Predictor& predictor;
  FeatureSettings settings;
  bool has_many_inputs = false;

  [[nodiscard]] std::string text_of(std::string_view id, const evaluate::Scored& scored) const {
    std::string text = line_of(id, scored.prediction, !predictor.positive);
    if (!scored.reasons) return text + '\n';
    if (prints_for_person()) return text + '\n' + reasons_for_person(*scored.reasons);
    text += std::format("\tbase={:.6f}", scored.reasons->base);
    for (const Share& share : scored.reasons->blocks)
      std::format_to(std::back_inserter(text), "\t{}={:.6f}", printable(share.name), share.amount);
    return text + '\n';
  }

  [[nodiscard]] Status score_files(std::span<const Argument> arguments) const {
    table::LoadOptions options = settings.table;
    const std::string& first = arguments.front().path;
    const auto files =
        FeaturePredictor::for_files(model, predictor, settings.explains, options.version,
                                    options.dialect.value_or(ember::Dialect::chars));
    if (!files) return give_up(first, files.error());
    options.version = files->version();
    if (!options.dialect && model.schema().version == ember::Version::v2)
      tell(first, "the model does not show its dialect, so `chars` is taken; see --dialect");
    for (const Argument& argument : arguments)
      for (const std::string& note : argument.notes) tell(argument.path, note);
    table::Pieces pieces(arguments, options, {});
    const auto next = [&] {
      return pieces.next().transform([](table::Piece&& piece) {
        return Input{std::move(piece.name), std::move(piece.content)};
      });
    };
    const auto job = [&](const std::string& name, const Content& content) {
      std::string damage;
      return files->predict(name, content, damage).transform([&](const evaluate::Scored& scored) {
        Outcome outcome;
        if (settings.take_score) {
          outcome.finish = [this, name, scored] {
            settings.take_score(name, scored);
            return Result<>{};
          };
        } else {
          outcome.output = {1, [text = text_of(name, scored)](std::size_t) { return text; }};
        }
        if (!damage.empty()) outcome.messages.push_back("scored as it is: " + printable(damage));
        return outcome;
      });
    };
    return run({.next = next, .job = job});
  }

  [[nodiscard]] Status score_table(const Argument& argument) const {
    const std::string& path = argument.path;
    if (predictor.refiner != nullptr)
      return leave_out(path, {"a table has no code to refine", "give the executables themselves"});
    table::LoadOptions options = settings.table;
    // Such a file does not hold its width.
    if (argument.kind == table::Kind::dat && !options.version)
      options.version = model.schema().version;
    const auto loaded = table::load(std::span(&argument, 1), options);
    if (!loaded) return leave_out(path, loaded.error());
    Status status = Status::done;
    tell_of(path, *loaded, status);
    const table::Table& table = loaded->table;
    const auto rows = FeaturePredictor::for_table(model, predictor, settings.explains, table);
    if (!rows) return leave_out(path, rows.error());
    const bool is_numbered = table.names.empty() && table.hashes.empty();
    return std::max(status,
                    score_rows(*rows, table, has_many_inputs && is_numbered ? path + ":" : ""));
  }

  [[nodiscard]] Status score_rows(const FeaturePredictor& rows, const table::Table& table,
                                  const std::string& prefix) const {
    struct Done {
      std::string text;
      std::vector<std::pair<std::string, evaluate::Scored>> scores;  // in place of it
      std::vector<data::Problem> problems;
    };
    struct Chunk {
      MatrixView rows;
      std::size_t first = 0;
    };
    auto parts = table.rows.parts();
    std::size_t in_part = 0, in_table = 0;
    const auto next = [&]() -> std::optional<Chunk> {
      for (; !parts.empty() && in_part == parts.front().rows; in_part = 0) parts = parts.subspan(1);
      if (parts.empty()) return std::nullopt;
      const std::size_t count = std::min(rows_at_once, parts.front().rows - in_part);
      in_part += count;
      in_table += count;
      return Chunk{parts.front().between(in_part - count, in_part), in_table - count};
    };
    const auto work = [&](const Chunk& chunk) {
      stop_if_asked();
      Done done;
      if (settings.take_score) done.scores.reserve(chunk.rows.rows);
      for (std::size_t place = chunk.first; auto& result : rows.predict(chunk.rows)) {
        std::string id = prefix + table.id_of(place++);
        if (!result) {
          done.problems.push_back({id, result.error()});
        } else if (settings.take_score) {
          done.scores.emplace_back(std::move(id), std::move(*result));
        } else {
          done.text += text_of(id, *result);
        }
      }
      return done;
    };
    Status status = Status::done;
    pipeline(next, work, [&](const Done& done) {
      print(done.text);
      for (const auto& [id, scored] : done.scores) settings.take_score(id, scored);
      for (const auto& [id, error] : done.problems) status = leave_out(id, error);
    });
    return status;
  }
};

}  // namespace

Status predict_features(const detect::FeatureModel& model, const evaluate::Predictor& predictor,
                        const Sources& sources, FeatureSettings settings) {
  settings.table.inputs = sources.options;
  if (!settings.table.dialect) settings.table.dialect = model.schema().dialect;
  const auto arguments = look_at(sources.arguments, settings.table, table::Prefers::vectors);
  const Scorer scorer{model, predictor, std::move(settings), arguments.size() > 1};
  const auto are_files = [](const Argument& a, const Argument& b) {
    return a.kind == table::Kind::samples && b.kind == table::Kind::samples;
  };
  Status status = Status::done;
  for (const auto run : arguments | std::views::chunk_by(are_files)) {
    const bool is_table = run.front().kind != table::Kind::samples;
    status = std::max(status, is_table ? scorer.score_table(run.front()) : scorer.score_files(run));
  }
  return status;
}

}  // namespace malrefine::cli
