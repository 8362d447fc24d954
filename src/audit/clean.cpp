#include "audit/clean.h"

#include <ranges>

#include "base/json.h"
#include "metrics/box_count.h"
#include "metrics/mcnemar.h"

namespace malrefine::audit {
namespace {

constexpr std::size_t max_projected = 1000, max_escape_rows = 5000;
constexpr std::size_t uncertain_percent = 20;

Json losses(const learn::VaeLosses& of) {
  return {{"loss", of.loss}, {"reconstruction", of.reconstruction}, {"kl", of.kl}};
}

Json vae_record(const learn::Vae& encoder) {
  const learn::VaeDiagnostics& d = encoder.diagnostics();
  Json record{{"latents", encoder.latents()},
              {"reconstruction_weight", d.weight},
              {"kl_per_sample", d.kl_per_sample},
              {"kl_per_dimension", d.kl_per_dimension},
              {"active_units", {{"0.001", d.active_at_1e3}, {"0.01", d.active_at_1e2}}},
              {"collapsed", d.collapsed},
              {"kl", d.kl}};
  for (const auto& [beta, weight, training, validation] : d.epochs) {
    record["epochs"].push_back({{"beta", beta},
                                {"weight", weight},
                                {"training", losses(training)},
                                {"validation", losses(validation)}});
  }
  return record;
}

Json flow_record(const FlowHead& head) {
  Json record;
  for (const learn::Flow& flow : head.flows) {
    Json epochs = Json::array();
    for (const auto& [total, transition, bce, residual, energy] : flow.curves()) {
      epochs.push_back({{"total", total},
                        {"transition", transition},
                        {"bce", bce},
                        {"residual", residual},
                        {"energy", energy}});
    }
    record["folds"].push_back(std::move(epochs));
  }
  return record;
}

Json mcnemar_tests(const Lens& lens, const Cohort& test, const Seen& seen) {
  std::vector<std::vector<std::uint8_t>> is_right(lens.detectors());
  for (const auto& [right, margins] : std::views::zip(is_right, seen.margins)) {
    for (const auto [row, margin] : std::views::zip(test.rows, margins))
      if (const std::int32_t truth = test.samples.truth[row]; truth != table::unlabelled)
        right.push_back((margin >= 0) == (truth == 1) ? 1 : 0);
  }
  Json tests = Json::array();
  for (std::size_t first = 0; first < is_right.size() && !is_right[first].empty(); ++first) {
    for (std::size_t second = first + 1; second < is_right.size(); ++second) {
      const auto result = metrics::mcnemar(is_right[first], is_right[second]);
      tests.push_back({{"first", space_names[first]},
                       {"second", space_names[second]},
                       {"only_first_right", result.b},
                       {"only_second_right", result.c},
                       {"statistic", result.statistic},
                       {"p", result.p},
                       {"exact", result.is_exact}});
    }
  }
  return tests;
}

// Too few points have no components.
Result<learn::Pca> components_of(MatrixView points, std::size_t count) {
  return learn::fit_pca(points, count).and_then(learn::Pca::load);
}

Matrix projected(MatrixView points, const Result<learn::Pca>& components) {
  return components ? components->project(points) : Matrix(0, 2);
}

Json boundary(const Lens& lens, const Cohort& test, std::size_t space, const Margins& margins) {
  std::vector order(std::from_range, std::views::iota(0UZ, margins.size()));
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return std::abs(margins[i]); });
  order.resize(((order.size() * uncertain_percent) + 99) / 100);
  for (std::size_t& place : order) place = test.rows[place];
  const Seen uncertain = lens.see_all(test.samples, order, Lens::Keep::all);

  Json record{{"samples", order.size()}};
  const Matrix& points = uncertain.points[space];
  const auto boxes = metrics::count_boxes(projected(points, components_of(points, 3)));
  if (!boxes) {
    record["skipped"] = "there are too few distinct uncertain samples";
    return record;
  }
  record.update(
      {{"dimension", boxes->dimension}, {"r2", boxes->r_squared}, {"intercept", boxes->intercept}});
  for (const auto [side, count] : boxes->scales) record["scales"].push_back({side, count});
  return record;
}

Json projection(const Matrix& flat, const Cohort& test) {
  Json list = Json::array();
  for (std::size_t i = 0; i < flat.rows; ++i)
    list.push_back({flat[i][0], flat[i][1], test.samples.truth[test.rows[i]]});
  return list;
}

// The ways that a few malicious samples take through the plane of the VAE, with their scores.
Json latent_paths(const Lens& lens, const Cohort& test, const Result<learn::Pca>& plane) {
  constexpr std::size_t max_paths = 12, steps = 8;
  const auto is_malicious = [&](std::size_t row) { return test.samples.is_malicious[row] != 0; };
  std::vector<Dose> doses;
  for (std::size_t step = 0; step <= steps; ++step)
    doses.emplace_back(0, static_cast<double>(step) / steps);
  Json paths = Json::array();
  for (const std::size_t row :
       test.rows | std::views::filter(is_malicious) | std::views::take(max_paths)) {
    const Batch clean = lens.batch(test.samples, std::array{row});
    for (const perturb::Probe probe : lens.fitted().usable_probes()) {
      const Seen seen = lens.see(lens.perturbed(clean, probe, doses));
      const Matrix flat = projected(seen.points[vae], plane);
      Json points = Json::array();
      for (std::size_t i = 0; i < flat.rows; ++i)
        points.push_back(
            {flat[i][0], flat[i][1], lens.subject_score(seen.margins[lens.subject()][i])});
      paths.push_back({{"path", json_name(test.samples.table.id_of(row))},
                       {"probe", name_of(probe)},
                       {"points", std::move(points)}});
    }
  }
  return paths;
}

// The mean escape time of each sample, by class.
Json escape_times(const Lens& lens, const Points& points, const Cohort& test) {
  constexpr std::size_t bins = 32;
  const std::size_t column = points[vae].width + lens.fitted().escape.times();
  Json record;
  for (const bool is_malicious : {false, true}) {
    std::vector<double> means;
    std::vector<std::size_t> histogram(bins);
    for (std::size_t i = 0; i < points[vae].rows; ++i) {
      if ((test.samples.is_malicious[test.rows[i]] != 0) != is_malicious) continue;
      means.push_back(points[vae_mandelbrot][i][column]);
      ++histogram[std::min(bins - 1, static_cast<std::size_t>(means.back() * bins))];
    }
    Json& side = record[is_malicious ? "malicious" : "benign"] = distribution(means);
    side["histogram"] = histogram;
  }
  return record;
}

}  // namespace

Json training_record(const Fitted& fitted) {
  const std::vector shares(std::from_range, fitted.components.explained_share());
  return {{"pca", {{"explained_share", shares}}},
          {"vae", vae_record(fitted.encoder)},
          {"flow", flow_record(fitted.head)}};
}

void measure_clean(const Lens& lens, const Cohort& test, Json& results) {
  const Seen seen = lens.see_all(test.samples, test.rows, Lens::Keep::margins);
  const auto first_rows = test.rows.first(std::min(test.rows.size(), max_escape_rows));
  const Points points = lens.see_all(test.samples, first_rows, Lens::Keep::all).points;
  for (std::size_t detector = 0; detector < lens.detectors(); ++detector) {
    Json& slot = slot_of(results, detector);
    slot["clean"] = detection(test, seen.margins[detector], Curves::with);
    if (detector == own) continue;
    slot["width"] = points[detector].width;
    slot["boundary"] = boundary(lens, test, detector, seen.margins[detector]);
    const MatrixView shown =
        points[detector].view().between(0, std::min(first_rows.size(), max_projected));
    const auto plane = components_of(shown, 2);
    slot["projection"] = projection(projected(shown, plane), test);
    if (detector == vae) results["paths"] = latent_paths(lens, test, plane);
  }
  results["mcnemar"] = mcnemar_tests(lens, test, seen);
  results["escape_times"] = escape_times(lens, points, test);
}

}  // namespace malrefine::audit
