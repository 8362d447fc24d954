#include "audit/representation.h"

#include <format>

#include "audit/batches.h"
#include "audit/inputs.h"
#include "audit/training.h"
#include "table/distinct.h"

namespace malrefine::audit {
namespace {

constexpr const char* representation_kind = "representation";

Result<Space> space_named(std::string_view name) {
  const auto names = std::span(space_names).first(spaces);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Space>(found - names.begin());
  return fail(std::format("there is no representation {:?}", name),
              std::format("choose one of {:n}", names));
}

bool has_flow(Space space) { return space >= vae_mandelbrot_flow; }

bool is_needed(std::string_view stage, Space space) {
  if (stage == "pca") return space == pca || space >= vae_mandelbrot;
  if (stage == "vae") return space >= vae;
  if (stage == "escape") return space == vae_mandelbrot;
  return stage == "scaling" || (stage == "flows" && has_flow(space));
}

// Loads each stage that the space needs, from the bytes that `get` gives for it.
Result<> load_space(Space space, Training* training, Fitted& fitted, const auto& get) {
  fitted.leaves_probes_out = false;
  std::vector<Stage> stages = stages_of(training);
  stages.push_back({"escape", [=](const std::string&) { return training->escape(); }, load_escape});
  for (const Stage& stage : stages) {
    if (!is_needed(stage.name, space)) continue;
    const auto loaded = get(stage).and_then(model::parse).and_then([&](const auto& file) {
      return stage.load(file, fitted);
    });
    if (!loaded) return loaded;
  }
  return {};
}

Result<Samples> training_samples(const Settings& settings, Space space, Description& description) {
  table::LoadOptions options = settings.reading;
  options.needs_labels = has_flow(space);
  auto loaded = table::load(settings.data, options);
  if (!loaded) return fail(loaded);
  if (const auto narrow = check_width(loaded->table); !narrow) return fail(narrow);
  const auto classes =
      has_flow(space) ? choose_classes(loaded->table, settings.fitting.positive) : Classes{};
  if (!classes) return fail(classes);
  if (!has_flow(space)) loaded->table.labels.clear();
  description = {
      .header = header_of(loaded->table), .classes = *classes, .seed = settings.fitting.seed};
  Samples samples(std::move(loaded->table), *classes);
  for (std::size_t row = 0; row < samples.parts.size(); ++row)
    if (!has_flow(space) || samples.truth[row] != table::unlabelled)
      samples.parts[row] = Part::train;
  return samples;
}

Matrix points_in(Space space, const Fitted& fitted, MatrixView raw) {
  Matrix scaled(raw.rows, raw.width);
  std::vector<std::uint64_t> keys;
  for (std::size_t row = 0; row < raw.rows; ++row) {
    fitted.probes.scaler().scale(raw[row], scaled[row]);
    if (has_flow(space)) keys.push_back(table::key_of(raw[row]));
  }
  if (space == full) return scaled;
  if (space == pca) return fitted.components.project(scaled);
  if (space == vae) return fitted.encoder.encode(scaled);
  Points points;
  fitted.embed(scaled, points);
  if (has_flow(space)) fitted.head.extend(points, keys);
  return std::move(points[space]);
}

}  // namespace

Result<model::ModelFile> fit_representation(const Settings& settings, std::string_view space) {
  const auto chosen = space_named(space);
  if (!chosen) return fail(chosen);
  Fitted fitted;
  const auto samples = training_samples(settings, *chosen, fitted.description);
  if (!samples) return fail(samples);
  Training training(*samples, fitted.description, settings, fitted);
  model::ModelFile file{.settings = {{"kind", representation_kind}, {"space", std::string(space)}}};
  file.set("width", static_cast<double>(fitted.description.width()));
  const auto make = [&](const Stage& stage) {
    return stage.make("").transform([&](const model::ModelFile& made) {
      return as_bytes(file.blobs[stage.name] = serialise(made));
    });
  };
  return load_space(*chosen, &training, fitted, make).transform([&] { return std::move(file); });
}

Result<Matrix> represent(const model::ModelFile& file, MatrixView raw) {
  model::Reader reader(file);
  reader.require(file.kind() == representation_kind, "kind");
  const auto space = space_named(reader.text("space"));
  Fitted fitted;
  fitted.description.header.columns.resize(reader.integer("width", 1, max_width));
  const auto read = [&](const Stage& stage) -> Result<Bytes> {
    return as_bytes(reader.blob(stage.name));
  };
  const auto loaded = reader.finish().and_then([&] { return space; }).and_then([&](Space known) {
    return load_space(known, nullptr, fitted, read);
  });
  if (!loaded) return fail(loaded);
  if (raw.width != fitted.description.width())
    return fail(std::format("it was fitted to {} columns, but the rows have {}",
                            fitted.description.width(), raw.width),
                "give the same columns, in the same order");
  Matrix points(raw.rows, points_in(*space, fitted, Matrix(1, raw.width)).width);
  each_batch(raw.rows, [&](std::size_t begin, std::size_t end) {
    paste(points_in(*space, fitted, raw.between(begin, end)), points, begin);
  });
  return points;
}

}  // namespace malrefine::audit
