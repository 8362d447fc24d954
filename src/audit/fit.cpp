// A model is always used as it was read back from its stage's file. So a run that resumes, or one
// that applies the models later, cannot differ from the run that trained them.
#include <cstring>

#include "audit/stages.h"
#include "audit/training.h"
#include "base/host.h"
#include "base/output.h"

namespace malrefine::audit {
namespace {

using model::ModelFile;

Result<> require(bool holds, const std::string& part) {
  const ModelFile none;
  model::Reader reader(none);
  reader.require(holds, part);
  return reader.finish();
}

template <class T>
Result<> assign(T& part, Result<T> loaded) {
  return std::move(loaded).transform([&](T&& value) { part = std::move(value); });
}

Result<> load_forest(const ModelFile& file, const std::string& name, std::size_t width,
                     detect::Forest& forest) {
  return assign(forest, detect::Forest::parse(model::Reader(file).blob(name))).and_then([&] {
    return require(forest.width() == width && forest.outputs() == 1, name);
  });
}

// Calls `visit` until it fails.
Result<> each_head(Fitted& fitted, const auto& visit) {
  Result<> result = visit(std::nullopt, fitted.head);
  for (const perturb::Probe probe : fitted.usable_probes())
    if (result && fitted.leaves_probes_out) result = visit(probe, fitted.left_out[probe]);
  return result;
}

Result<> load_inputs(const ModelFile& file, Fitted& fitted) {
  return assign(fitted.description, load_description(file)).and_then([&] {
    const std::string_view bytes = model::Reader(file).blob("reference");
    const std::size_t width = fitted.description.width();
    fitted.reference = Matrix(bytes.size() / sizeof(float) / width, width);
    const auto values = std::as_writable_bytes(std::span(fitted.reference.values));
    std::ranges::copy(as_bytes(bytes).first(values.size()), values.begin());
    return require(!values.empty(), "reference");
  });
}

Result<> load_probes(const ModelFile& file, Fitted& fitted) {
  return assign(fitted.probes, perturb::Probes::load(file)).and_then([&] {
    return require(fitted.probes.scaler().width() == fitted.description.width(), "probes");
  });
}

Result<> load_components(const ModelFile& file, Fitted& fitted) {
  return assign(fitted.components, learn::Pca::load(file)).and_then([&] {
    return require(fitted.components.width() == fitted.description.width(), "pca");
  });
}

Result<> load_encoder(const ModelFile& file, Fitted& fitted) {
  return assign(fitted.encoder, learn::Vae::load(file)).and_then([&] {
    return require(fitted.encoder.width() == fitted.description.width(), "vae");
  });
}

Result<> load_full_forest(const ModelFile& file, Fitted& fitted) {
  return load_forest(file, forest_name({}, full), fitted.description.width(), fitted.forests[full]);
}

Result<> load_flows(const ModelFile& file, Fitted& fitted) {
  const std::size_t latents = fitted.encoder.latents();
  const auto load_head = [&](std::optional<perturb::Probe> left_out, FlowHead& head) {
    Result<> result;
    for (std::size_t fold = 0; fold < folds && result; ++fold) {
      const std::string name = flow_name(left_out, fold);
      learn::Flow& flow = head.flows[fold];
      const auto inner = model::parse(as_bytes(model::Reader(file).blob(name)));
      result = assign(flow, inner.and_then(learn::Flow::load)).and_then([&] {
        return require(flow.latents() == latents, name);
      });
    }
    return result;
  };
  return load_escape(file, fitted).and_then([&] { return each_head(fitted, load_head); });
}

Result<> load_other_forests(const ModelFile& file, Fitted& fitted) {
  Points one;  // for its widths
  fitted.embed(Matrix(1, fitted.description.width()), one);
  fitted.head.extend(one, std::array<std::uint64_t, 1>{});
  const auto load = [&](std::optional<perturb::Probe> left_out, Space space, detect::Forest& to) {
    return load_forest(file, forest_name(left_out, space), one[space].width, to);
  };
  for (const Space space : {pca, vae, vae_mandelbrot})
    if (auto loaded = load({}, space, fitted.forests[space]); !loaded) return loaded;
  return each_head(fitted, [&](std::optional<perturb::Probe> left_out, FlowHead& head) {
    return load(left_out, vae_mandelbrot_flow, head.with_latents).and_then([&] {
      return load(left_out, flow_only, head.alone);
    });
  });
}

// `training` is null if the stages are only read.
Result<> run_stages(Stages& stages, Training* training, Fitted& fitted) {
  for (const auto& [name, make, load] : stages_of(training)) {
    stop_if_asked();
    const auto file = stages.get(name, make);
    if (!file) return fail(file);
    if (auto loaded = load(*file, fitted); !loaded) return loaded;
  }
  return {};
}

}  // namespace

Result<> load_escape(const ModelFile& file, Fitted& fitted) {
  return assign(fitted.escape, Escape::load(file)).and_then([&] {
    return require(fitted.escape.latents() == fitted.encoder.latents(), "escape");
  });
}

std::vector<Stage> stages_of(Training* training) {
  using Path = const std::string&;
  return {
      {"inputs", [=](Path) { return training->inputs(); }, load_inputs},
      {"scaling", [=](Path) { return training->probes(); }, load_probes},
      {"pca", [=](Path) { return training->components(); }, load_components},
      {"vae", [=](Path checkpoint) { return training->encoder(checkpoint); }, load_encoder},
      {"lightgbm-full", [=](Path) { return training->full_forest(); }, load_full_forest},
      {"flows", [=](Path) { return training->flows(); }, load_flows},
      {"lightgbm-others", [=](Path) { return training->other_forests(); }, load_other_forests},
  };
}

Result<Fitted> fit(const Samples& samples, const Description& description,
                   const Settings& settings) {
  Fitted fitted;
  Training training(samples, description, settings, fitted);
  Stages stages(settings.output, training.fingerprint(), settings.listener);
  return make_folder(stages.folder())
      .and_then([&] { return run_stages(stages, &training, fitted); })
      .transform([&] { return std::move(fitted); });
}

Result<Fitted> open_fitted(const std::string& folder, const Listener& listener) {
  Fitted fitted;
  Stages stages(folder, "", listener);
  return run_stages(stages, nullptr, fitted).transform([&] { return std::move(fitted); });
}

}  // namespace malrefine::audit
