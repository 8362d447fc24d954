#include "audit/preparation.h"

#include <cmath>
#include <filesystem>
#include <ranges>

#include "audit/release.h"
#include "base/output.h"
#include "refiner/refine.h"
#include "stream/chunks.h"

namespace malrefine::audit {
namespace {

using Model = std::shared_ptr<const detect::FeatureModel>;

// The files of the audit must replace no input, nor be read as samples by the next run.
Result<> check_output(const Settings& settings) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  const fs::path output = fs::weakly_canonical(fs::absolute(settings.output, unknown), unknown);
  if (fs::equivalent(settings.fitted, output, unknown))
    return fail("the results of the fitted audit would be replaced",
                "choose another folder for -o");
  std::vector inputs = settings.data;
  inputs.append_range(settings.pairs);
  inputs.insert(inputs.end(), {settings.pair_map, settings.reading.label_table});
  for (const std::string& path : inputs) {
    const fs::path input = fs::canonical(path, unknown);
    if (unknown) continue;
    const bool is_own_name =
        input.stem() == "samples" || input.stem() == "pairs" || input.stem() == "junk";
    const bool is_inside = std::ranges::mismatch(input, output).in1 == input.end();
    if (is_inside || (is_own_name && fs::equivalent(input.parent_path(), output, unknown))) {
      return fail(std::format("the audit's files would mix with the input {:?}", path),
                  "choose another folder for -o");
    }
  }
  return {};
}

Result<OwnModel> lined_up(const Model& model, const Description& description, double threshold) {
  if (description.is_ngrams()) {
    return fail("a model of features cannot read the audit's own n-grams",
                "measure a detector of opcode streams with `evaluate --model`");
  }
  auto order = line_up(model->schema(), description.header);
  if (!order) return fail(order);
  auto positive = detect::stand_in_for(description.classes.name, model->classes());
  if (!positive) return fail(positive);
  return OwnModel{model, std::move(*order), std::move(*positive), threshold};
}

// Networks mostly fail on empty cells, which should show before the training and not after it.
Result<> try_model(const OwnModel& own_model, const table::Table& table) {
  Matrix row(1, own_model.order.places.size());
  std::array<double, 1> log_odds{};
  for (std::size_t i = 0, tries = 0; i < table.rows.size() && tries < 100; ++i) {
    own_model.order.apply(table.rows[i], row[0]);
    const auto odd = std::ranges::find_if_not(row.values, [](float x) { return std::isfinite(x); });
    if (odd == row.values.end()) continue;
    ++tries;
    if (const auto scored = own_model.model->log_odds(row, own_model.positive, log_odds); !scored) {
      return fail(
          std::format("{}, for the sample {:?}, whose {:?} is {}", scored.error().cause,
                      table.id_of(i),
                      table.columns[own_model.order.places[odd - row.values.begin()]], *odd),
          "fill such cells as you did for training");
    }
  }
  return {};
}

void tell_of_new_classes(const Data& data, const Settings& settings) {
  const Classes& classes = data.description.classes;
  for (const std::string& label : data.samples.table.classes | std::views::take(100)) {
    if (std::ranges::contains(classes.positive, label) ||
        std::ranges::contains(classes.negative, label))
      continue;
    settings.listener.note(settings.data.front(),
                           std::format("the new label {:?} counts as {}", label,
                                       classes.is_positive(label) ? "positive" : "negative"));
  }
}

// Adds what needs the description of the data.
Outcome<> open_the_rest(const Settings& settings, const Model& model, Prepared& prepared) {
  const Description& description = prepared.data.description;
  tell_of_new_classes(prepared.data, settings);
  if (!description.is_ngrams() && settings.opcodes != Opcodes{}) {
    return blame(
        settings.data.front(),
        Result<>(fail(
            "--junk, --refiner, --max-length and --opcodes are only for an audit of opcode streams",
            "leave them out, or fit one with --opcodes")));
  }
  if (settings.fail_under && !std::ranges::contains(prepared.data.samples.truth, 1)) {
    return blame(settings.data.front(),
                 Result<>(fail("no sample is labelled as malicious, so there is no F1 to gate on",
                               "add labels, or leave out --fail-under")));
  }
  if (model) {
    auto own_model = lined_up(model, description, settings.threshold);
    if (!own_model) return blame(settings.model, own_model);
    if (const auto tried = try_model(*own_model, prepared.data.samples.table); !tried)
      return blame(settings.model, tried);
    prepared.own_model = std::move(*own_model);
  }
  if (description.is_ngrams()) {
    auto refiner = refiner::open_refiner(settings.opcodes.refiner);
    if (!refiner) return blame(settings.opcodes.refiner, refiner);
    prepared.refiner = std::move(*refiner);
  }
  if (settings.pairs.empty()) return {};
  return read_pairs(settings, prepared.data, prepared.refiner.get()).transform([&](Pairs&& pairs) {
    for (const auto& [name, why] : pairs.unmatched)
      settings.listener.note(name, "unmatched: " + why);
    prepared.pairs = std::move(pairs);
  });
}

}  // namespace

Outcome<Prepared> prepare(Settings& settings) {
  if (const auto apart = check_output(settings); !apart) return blame(settings.output, apart);
  auto baseline = settings.baseline.empty() ? Json() : read_baseline(settings.baseline);
  if (!baseline) return blame(settings.baseline, baseline);

  const auto opened = settings.model.empty() || settings.opened_model
                          ? Result<Model>(settings.opened_model)
                          : detect::open_feature_model(settings.model);
  if (!opened) return blame(settings.model, opened);
  const Model& model = *opened;
  if (model) {  // executables are extracted as it wants them
    if (!settings.reading.version) settings.reading.version = model->schema().version;
    if (!settings.reading.dialect) settings.reading.dialect = model->schema().dialect;
  }

  if (std::error_code unknown; std::filesystem::is_regular_file(settings.data.front(), unknown))
    settings.opcodes.wanted |=
        read_file(settings.data.front()).transform(stream::is_opcode_list).value_or(false);

  std::optional<Fitted> fitted;
  if (!settings.fitted.empty()) {
    auto earlier = open_fitted(settings.fitted, settings.listener);
    if (!earlier) return blame(settings.fitted, earlier);
    fitted = std::move(*earlier);
  }
  auto data =
      fitted ? read_for_applying(settings, fitted->description) : read_for_fitting(settings);
  if (!data) return blame(settings.data.front(), data);

  Prepared prepared{
      .data = std::move(*data), .fitted = std::move(fitted), .baseline = std::move(*baseline)};
  if (const auto rest = open_the_rest(settings, model, prepared); !rest)
    return std::unexpected(rest.error());
  if (const auto made = make_folder(settings.output); !made) return blame(settings.output, made);
  return prepared;
}

}  // namespace malrefine::audit
