#include "audit/lens.h"

#include "audit/batches.h"

namespace malrefine::audit {
namespace {

Margins margins_of(const detect::Forest& forest, MatrixView rows) {
  Margins margins(rows.rows);
  forest.raw_scores(rows, margins);
  return margins;
}

}  // namespace

Lens::Lens(const Fitted& fitted, std::optional<OwnModel> own_model)
    : fitted_(fitted), own_(std::move(own_model)) {}

Batch Lens::batch(const Samples& samples, std::span<const std::size_t> rows) const {
  Batch named{.rows = {rows.begin(), rows.end()}};
  for (const std::size_t row : rows) named.keys.push_back(samples.keys[row]);
  return replaced(named, samples.table.rows.gather(rows));
}

Batch Lens::replaced(const Batch& clean, Matrix raw) const {
  Matrix scaled(raw.rows, raw.width);
  for (std::size_t i = 0; i < raw.rows; ++i) fitted_.probes.scaler().scale(raw[i], scaled[i]);
  return {
      .rows = clean.rows, .keys = clean.keys, .raw = std::move(raw), .scaled = std::move(scaled)};
}

Batch Lens::perturbed(const Batch& clean, perturb::Probe probe, std::span<const Dose> doses) const {
  const std::size_t width = clean.scaled.width;
  Batch batch{.raw = Matrix(doses.size(), reads_raw() ? width : 0),
              .scaled = Matrix(doses.size(), width)};
  for (std::size_t i = 0; i < doses.size(); ++i) {
    const auto [place, t] = doses[i];
    batch.rows.push_back(clean.rows[place]);
    batch.keys.push_back(clean.keys[place]);
    fitted_.probes.apply(probe, t, clean.raw[place], clean.scaled[place],
                         fitted_.chance(probe, clean.keys[place]), batch.scaled[i], batch.raw[i]);
  }
  return batch;
}

Seen Lens::see(const Batch& batch) const {
  Seen seen;
  seen.points[full] = batch.scaled;
  fitted_.embed(batch.scaled, seen.points);
  for (std::size_t space = 0; space < fitted_.forests.size(); ++space)
    seen.margins[space] = margins_of(fitted_.forests[space], seen.points[space]);
  if (own_) seen.margins[own] = own_margins(*own_, batch.raw);
  return see_through(fitted_.head, std::move(seen), batch);
}

Seen Lens::see_through(const FlowHead& head, Seen seen, const Batch& batch) const {
  head.extend(seen.points, batch.keys);
  seen.margins[vae_mandelbrot_flow] =
      margins_of(head.with_latents, seen.points[vae_mandelbrot_flow]);
  seen.margins[flow_only] = margins_of(head.alone, seen.points[flow_only]);
  return seen;
}

Margins Lens::own_margins(const OwnModel& own_model, MatrixView raw) const {
  const auto& [model, order, positive, threshold] = own_model;
  Matrix reordered(order.is_identity ? 0 : raw.rows, order.places.size());
  for (std::size_t i = 0; i < reordered.rows; ++i) order.apply(raw[i], reordered[i]);
  Margins margins(raw.rows);
  const auto scored =
      model->log_odds(order.is_identity ? raw : reordered.view(), positive, margins);
  if (!scored) {
    const std::scoped_lock lock(mutex_);
    failure_ = scored;
    return Margins(raw.rows);
  }
  for (double& margin : margins) margin -= detect::log_odds_of(threshold);
  return margins;
}

Margins Lens::subject_margins(const Batch& batch) const {
  return own_ ? own_margins(*own_, batch.raw) : margins_of(fitted_.forests[full], batch.scaled);
}

double Lens::subject_score(double margin) const {
  return detect::logistic(margin + (own_ ? detect::log_odds_of(own_->threshold) : 0));
}

Seen Lens::see_all(const Samples& samples, std::span<const std::size_t> rows, Keep keep,
                   const Change& change) const {
  Seen all;
  if (rows.empty()) return all;
  if (keep == Keep::all) all = see(batch(samples, rows.first(1)));  // for its widths
  for (Matrix& space : all.points) space = Matrix(rows.size(), space.width);
  for (Margins& margins : std::span(all.margins).first(detectors())) margins.resize(rows.size());
  each_batch(rows.size(), [&](std::size_t begin, std::size_t end) {
    const Batch clean = batch(samples, rows.subspan(begin, end - begin));
    const Seen part = change ? see(change(clean)) : see(clean);
    for (std::size_t space = 0; space < spaces && keep == Keep::all; ++space)
      paste(part.points[space], all.points[space], begin);
    for (std::size_t detector = 0; detector < detectors(); ++detector)
      std::ranges::copy(part.margins[detector], all.margins[detector].data() + begin);
  });
  return all;
}

}  // namespace malrefine::audit
