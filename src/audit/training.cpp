#include "audit/training.h"

#include <format>
#include <ranges>

#include "audit/batches.h"
#include "base/host.h"
#include "base/progress.h"
#include "base/sha256.h"
#include "base/text.h"
#include "detect/boosting.h"

namespace malrefine::audit {
namespace {

using model::ModelFile;
using perturb::Probe;

constexpr std::size_t max_reference = 20'000;

// Keys for `Random::fork`, clear of those of the probes.
enum Use : std::uint8_t { for_donors = 100, for_vae, for_flows };

struct Job {
  std::string name;
  std::function<Result<std::string>()> make;
};

// Each job has one thread, and its result becomes a blob of the file.
Result<ModelFile> run_all(const char* task, const std::vector<Job>& jobs, ModelFile file) {
  Progress progress(task, jobs.size());
  std::vector<Result<std::string>> results(jobs.size());
  parallel_each(jobs.size(), 1, [&](std::size_t i) {
    stop_if_asked();
    results[i] = jobs[i].make();
    progress.advance();
  });
  for (const auto& [job, result] : std::views::zip(jobs, results)) {
    if (!result) return fail(result);
    file.blobs[job.name] = std::move(*result);
  }
  return file;
}

void tell_findings(const table::Scaler::Findings& findings, std::span<const std::string> names,
                   const Listener& listener) {
  const auto tell = [&](std::span<const std::size_t> columns, std::string_view what) {
    constexpr std::size_t shown = 8;
    const auto name_of = [&](std::size_t column) { return names[column]; };
    if (columns.empty()) return;
    listener.note("audit",
                  std::format("{} {}: {:n}{}", counted(columns.size(), "column"), what,
                              columns | std::views::take(shown) | std::views::transform(name_of),
                              columns.size() > shown ? " and so on" : ""));
  };
  tell(findings.constant, "without variation in the training rows");
  tell(findings.with_empty, "with empty cells, which count as the column's mean");
  tell(findings.with_infinite, "with infinities, which count as its furthest finite value");
}

std::string head_name(std::optional<Probe> left_out) {
  return left_out ? std::format("without_{}", name_of(*left_out)) : "all";
}

}  // namespace

std::string flow_name(std::optional<Probe> left_out, std::size_t fold) {
  return std::format("{}.{}", head_name(left_out), fold);
}

std::string forest_name(std::optional<Probe> left_out, Space space) {
  return std::format("{}.{}", head_name(left_out), space_names[space]);
}

Training::Training(const Samples& samples, const Description& description, const Settings& settings,
                   const Fitted& so_far)
    : samples_(samples),
      description_(description),
      fitting_(settings.fitting),
      listener_(settings.listener),
      fitted_(so_far),
      rows_(samples.rows_in(Part::train, description.seed)) {
  for (const std::size_t row : rows_) {
    keys_.push_back(samples.keys[row]);
    is_malicious_.push_back(samples.is_malicious[row]);
  }
}

std::string Training::fingerprint() const {
  const auto& [gaussian, dropout, injection, centroid, histogram] = fitting_.sizes;
  return sha256(
      as_bytes(std::format("{} {} {} {} {} {} {}", MALREFINE_VERSION, keys_, is_malicious_,
                           std::array{gaussian, dropout, injection, centroid, histogram},
                           std::array{fitting_.latents, fitting_.vae_epochs, fitting_.flow_epochs},
                           fitting_.seed, serialise(save(description_)))));
}

const Matrix& Training::scaled() {
  if (scaled_.rows == 0) scaled_ = fitted_.probes.scaler().scale(samples_.table.rows, rows_);
  return scaled_;
}

Result<ModelFile> Training::inputs() {
  ModelFile file = save(description_);
  const Matrix reference =
      samples_.table.rows.gather(std::span(rows_).first(std::min(rows_.size(), max_reference)));
  // Not a tensor, which could hold no empty cell.
  file.blobs["reference"] = as_text(std::as_bytes(std::span(reference.values)));
  return file;
}

Result<ModelFile> Training::probes() {
  const table::Table& table = samples_.table;
  auto scaler = table::Scaler::fit(table.rows, rows_);
  if (scaler.findings().constant.size() == scaler.width())
    return fail("no column varies in the training rows", "check that these are the features");
  tell_findings(scaler.findings(), table.columns, listener_);
  std::vector benign = rows_;
  std::erase_if(benign, [&](std::size_t row) { return samples_.is_malicious[row] != 0; });
  return perturb::Probes::fit(std::move(scaler), table.rows, benign, table.version, fitting_.sizes,
                              Random(fitting_.seed).fork(for_donors))
      .save();
}

Result<ModelFile> Training::components() {
  const std::size_t wanted = fitting_.latents;
  return learn::fit_pca(scaled(), wanted != 0 ? wanted : learn::default_latents(scaled().width));
}

Result<ModelFile> Training::encoder(const std::string& checkpoint) {
  return learn::train_vae(scaled(), {.latents = fitting_.latents, .epochs = fitting_.vae_epochs},
                          Random(fitting_.seed).fork(for_vae), checkpoint);
}

Result<std::string> Training::boosted(MatrixView rows, unsigned threads) const {
  const std::vector<std::int32_t> labels(std::from_range, is_malicious_);
  return detect::train_boosted(rows, labels, 2,
                               {.threads = threads, .shows_progress = threads != 1}, fitting_.seed);
}

Result<ModelFile> Training::full_forest() {
  return boosted(scaled(), 0).transform([](std::string text) {
    return ModelFile{.blobs = {{forest_name({}, full), std::move(text)}}};
  });
}

// Of the training rows, under a probe at full intensity or as they are.
Matrix Training::latents(std::optional<Probe> probe) {
  const MatrixView clean = scaled();
  Matrix all(clean.rows, fitted_.encoder.latents());
  each_batch(clean.rows, [&](std::size_t begin, std::size_t end) {
    Matrix rows(end - begin, clean.width);
    for (std::size_t i = begin; i < end; ++i) {
      if (probe && perturb::Probes::acts_on(*probe, is_malicious_[i] != 0)) {
        fitted_.probes.apply(*probe, 1, samples_.table.rows[rows_[i]], clean[i],
                             fitted_.chance(*probe, keys_[i]), rows[i - begin], {});
      } else {
        std::ranges::copy(clean[i], rows[i - begin].begin());
      }
    }
    paste(fitted_.encoder.encode(rows), all, begin);
  });
  return all;
}

std::vector<std::optional<Probe>> Training::heads() const {
  std::vector<std::optional<Probe>> all{std::nullopt};
  if (fitted_.leaves_probes_out) all.append_range(fitted_.usable_probes());
  return all;
}

ModelFile Training::escape() {
  ModelFile file;
  Escape::fit(latents({})).write(file);
  return file;
}

Result<ModelFile> Training::flows() {
  const Matrix start = latents({});
  std::map<Probe, Matrix> ends;
  for (const Probe probe : fitted_.usable_probes()) ends[probe] = latents(probe);
  std::array<std::vector<std::size_t>, folds> taught;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    for (std::size_t i = 0; i < keys_.size(); ++i)
      if (keys_[i] % folds != fold) taught[fold].push_back(i);
    if (taught[fold].empty()) taught[fold] = {0};  // by chance, in the smallest of tables
  }

  std::vector<Job> jobs;
  for (const auto left_out : heads()) {
    learn::FlowData data{.start = start, .positive = is_malicious_};
    for (const auto& [probe, end] : ends)
      if (probe != left_out) data.ends.push_back(end);
    for (std::size_t fold = 0; fold < folds; ++fold) {
      data.rows = taught[fold];
      jobs.emplace_back(flow_name(left_out, fold), [this, data] {
        return train_flow(data, {.epochs = fitting_.flow_epochs},
                          Random(fitting_.seed).fork(for_flows))
            .transform(model::serialise);
      });
    }
  }
  ModelFile file;
  Escape::fit(start).write(file);
  return run_all("PINNFlow", jobs, std::move(file));
}

Result<ModelFile> Training::other_forests() {
  const MatrixView clean = scaled();
  Points points;
  fitted_.embed(clean.between(0, 1), points);
  for (Matrix& space : points) space = Matrix(clean.rows, space.width);
  each_batch(clean.rows, [&](std::size_t begin, std::size_t end) {
    Points part;
    fitted_.embed(clean.between(begin, end), part);
    for (const Space space : {pca, vae, vae_mandelbrot}) paste(part[space], points[space], begin);
  });
  scaled_ = {};

  std::vector<Job> jobs;
  for (const Space space : {pca, vae, vae_mandelbrot})
    jobs.emplace_back(forest_name({}, space), [&, space] { return boosted(points[space], 1); });
  for (const auto left_out : heads()) {
    for (const Space space : {vae_mandelbrot_flow, flow_only}) {
      jobs.emplace_back(forest_name(left_out, space), [&, left_out, space] {
        Points extended;
        for (const Space given : {vae, vae_mandelbrot}) extended[given] = points[given];
        (left_out ? fitted_.left_out.at(*left_out) : fitted_.head).extend(extended, keys_);
        return boosted(extended[space], 1);
      });
    }
  }
  return run_all("LightGBM", jobs, {});
}

}  // namespace malrefine::audit
