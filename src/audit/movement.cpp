#include "audit/movement.h"

#include <Eigen/Core>
#include <ranges>

#include "audit/batches.h"
#include "base/progress.h"
#include "learn/neighbours.h"

namespace malrefine::audit {
namespace {

constexpr std::size_t max_queries = 2000, neighbours = 10;

Eigen::Map<const Eigen::VectorXf> as_vector(std::span<const float> row) {
  return {row.data(), std::ssize(row)};
}

Step step_of(const Seen& before, const Seen& after, std::size_t i, std::size_t times) {
  Step step;
  for (std::size_t detector = 0; detector < step.before.size(); ++detector) {
    if (before.margins[detector].empty()) continue;
    step.before[detector] = static_cast<float>(before.margins[detector][i]);
    step.after[detector] = static_cast<float>(after.margins[detector][i]);
  }
  if (&before == &after) return step;
  step.was_changed = true;
  for (std::size_t space = 0; space < spaces; ++space) {
    const auto from = as_vector(before.points[space][i]), to = as_vector(after.points[space][i]);
    const float distance = step.displacement[space] = (to - from).norm();
    const float lengths = from.norm() * to.norm();
    const float cosine = lengths > 0 ? std::clamp(from.dot(to) / lengths, -1.0F, 1.0F) : 0;
    step.cosine[space] = distance == 0 ? 1 : cosine;
  }
  const auto times_in = [&](const Seen& seen) {
    return seen.points[vae_mandelbrot][i].subspan(seen.points[vae].width, times);
  };
  step.led = static_cast<float>(led(times_in(before), times_in(after)));
  for (std::size_t k = 0; k < flow_shifts; ++k)
    step.shifts[k] = std::abs(after.points[flow_only][i][k] - before.points[flow_only][i][k]);
  return step;
}

void measure_batch(const Lens& lens, const Batch& clean, bool is_malicious,
                   std::span<const std::size_t> places, std::span<const Change> changes,
                   std::span<Movement> movements) {
  const auto record = [&](const Seen& from, const Seen& to, std::vector<Step>& steps) {
    for (std::size_t i = 0; i < places.size(); ++i)
      steps[places[i]] = step_of(from, to, i, lens.fitted().escape.times());
  };
  const Seen before = lens.see(clean);
  for (const auto& [change, movement] : std::views::zip(changes, movements)) {
    const bool acts = is_malicious || !change.only_malicious;
    Seen after = acts ? lens.see(change.apply(clean)) : Seen{};
    record(before, acts ? after : before, movement.steps);
    if (change.left_out == nullptr) continue;
    const Seen other = lens.see_through(*change.left_out, before, clean);
    if (acts) after = lens.see_through(*change.left_out, std::move(after), clean);
    record(other, acts ? after : other, movement.left_out);
  }
}

using Nearest = std::array<std::vector<std::uint32_t>, spaces>;

Nearest nearest_to(const Seen& seen, const Neighbourhood& neighbourhood) {
  Nearest nearest;
  for (std::size_t space = 0; space < spaces; ++space)
    nearest[space] = learn::nearest(seen.points[space], neighbourhood.points[space], neighbours);
  return nearest;
}

void measure_overlap(const Lens& lens, const Neighbourhood& neighbourhood, const Samples& samples,
                     std::span<const std::size_t> rows, std::span<const Change> changes,
                     std::span<Movement> movements) {
  std::vector queries(std::from_range, rows | std::views::take(max_queries));
  const auto others = std::ranges::stable_partition(
      queries, [&](std::size_t row) { return samples.is_malicious[row] != 0; });
  const Nearest before = nearest_to(lens.see_all(samples, queries, Lens::Keep::all), neighbourhood);
  const std::size_t k = before[full].size() / queries.size();

  Progress progress("neighbours", changes.size());
  for (const auto& [change, movement] : std::views::zip(changes, movements)) {
    progress.advance();
    const auto changed =
        std::span(queries).first(queries.size() - (change.only_malicious ? others.size() : 0));
    if (changed.empty()) continue;
    const Nearest after =
        nearest_to(lens.see_all(samples, changed, Lens::Keep::all, change.apply), neighbourhood);
    for (std::size_t space = 0; space < spaces; ++space) {
      for (std::size_t i = 0; i < changed.size(); ++i) {
        const auto was_near = [&](std::uint32_t neighbour) {
          return std::ranges::contains(std::span(before[space]).subspan(i * k, k), neighbour);
        };
        const auto kept =
            std::ranges::count_if(std::span(after[space]).subspan(i * k, k), was_near);
        movement.overlap[space].push_back(static_cast<double>(kept) / static_cast<double>(k));
      }
    }
  }
}

double radius_of(MatrixView points) {
  Eigen::VectorXd sum = Eigen::VectorXd::Zero(static_cast<Eigen::Index>(points.width));
  for (std::size_t i = 0; i < points.rows; ++i) sum += as_vector(points[i]).cast<double>();
  const auto count = static_cast<double>(points.rows);
  const double squares = as_vector(points.values()).cast<double>().squaredNorm();
  return std::sqrt(std::max(0.0, (squares / count) - (sum / count).squaredNorm()));
}

}  // namespace

Neighbourhood::Neighbourhood(const Lens& lens) {
  table::Table table;
  table.rows.append(lens.fitted().reference, nullptr);
  const Samples reference(std::move(table), {});
  const std::vector rows(std::from_range, std::views::iota(0UZ, reference.keys.size()));
  points = lens.see_all(reference, rows, Lens::Keep::all).points;
  std::ranges::transform(points, radius.begin(), radius_of);
}

void each_kind(const Lens& lens, const Samples& samples, std::span<const std::size_t> rows,
               const std::string& task, const Visit& visit) {
  Progress progress(task, rows.size());
  for (const bool is_malicious : {true, false}) {
    std::vector<std::size_t> places, theirs;
    for (std::size_t place = 0; place < rows.size(); ++place) {
      if ((samples.is_malicious[rows[place]] != 0) != is_malicious) continue;
      places.push_back(place);
      theirs.push_back(rows[place]);
    }
    each_batch(places.size(), [&](std::size_t begin, std::size_t end) {
      visit(lens.batch(samples, std::span(theirs).subspan(begin, end - begin)), is_malicious,
            std::span(places).subspan(begin, end - begin));
      progress.advance(end - begin);
    });
  }
}

std::vector<Movement> measure(const Lens& lens, const Neighbourhood& neighbourhood,
                              const Samples& samples, std::span<const std::size_t> rows,
                              std::span<const Change> changes) {
  std::vector<Movement> movements;
  for (const Change& change : changes) {
    movements.push_back(
        {.steps = std::vector<Step>(rows.size()),
         .left_out = std::vector<Step>(change.left_out != nullptr ? rows.size() : 0)});
  }
  each_kind(lens, samples, rows, "perturbing",
            [&](const Batch& clean, bool is_malicious, auto places) {
              measure_batch(lens, clean, is_malicious, places, changes, movements);
            });
  measure_overlap(lens, neighbourhood, samples, rows, changes, movements);
  return movements;
}

}  // namespace malrefine::audit
