#include "audit/pairs.h"

#include <ranges>
#include <unordered_map>

#include "audit/ngrams.h"
#include "base/parallel.h"
#include "perturb/insert.h"
#include "refiner/refine.h"
#include "stream/proofs.h"

namespace malrefine::audit {
namespace {

using stream::Stream;

// The rows stay where they are.
table::Table select(table::Table whole, std::span<const std::size_t> rows) {
  const auto owner = std::make_shared<const table::Rows>(whole.rows);
  table::Table part{.columns = whole.columns, .classes = whole.classes};
  for (const std::size_t row : rows) {
    part.rows.append({.data = whole.rows[row].data(), .rows = 1, .width = owner->width()}, owner);
    part.names.push_back(whole.id_of(row));
    if (!whole.labels.empty()) part.labels.push_back(whole.labels[row]);
  }
  return part;
}

table::Table table_of_counts(std::vector<Stream> streams, const Description& description) {
  for (Stream& stream : streams) truncate(stream, description.max_length);
  table::Table table = table_of(streams);
  count_ngrams(streams, description.header.columns, table);
  return table;
}

// As in `predict --refine`, a compiler's padding stays, since the detectors saw it in training.
// A stream that the refiner cannot judge stays as the proofs left it.
std::vector<Stream> refined(std::vector<Stream> streams, const refiner::Refiner& refiner) {
  parallel_each(streams.size(), 1, [&](std::size_t i) {
    if (auto result = refine(streams[i], refiner, {.keep_padding = true}))
      streams[i] = std::move(result->stream);
  });
  return streams;
}

Outcome<std::vector<Side>> read_sides(const Settings& settings, const Description& description,
                                      const refiner::Refiner* refiner) {
  std::vector paths = settings.pairs;
  const bool refines = refiner != nullptr && paths.size() == 2;
  if (refines) paths.push_back(paths.back());
  std::vector<Side> sides;
  for (const std::string& path : paths) {
    // The NOPs of a cleaned copy are junk too, so it is read without what is proved.
    const bool is_third = sides.size() == 2;
    const auto count = [&](std::vector<Stream>&& streams) {
      if (is_third && refines) streams = refined(std::move(streams), *refiner);
      return table_of_counts(std::move(streams), description);
    };
    auto table = description.is_ngrams()
                     ? read_side_streams(path, settings, is_third).transform(count)
                     : read_side(path, settings, description);
    if (!table) return blame(path, table);
    sides.emplace_back(path, std::move(*table));
  }
  return sides;
}

// A clean sample without a label takes its partner's, or else that of an equal row of the data.
void complete_labels(Pairs& pairs, const Data& data) {
  std::unordered_map<std::uint64_t, std::int32_t> known;
  for (const auto [key, truth, part] :
       std::views::zip(data.samples.keys, data.samples.truth, data.samples.parts))
    if (truth != table::unlabelled && part != Part::conflict) known.emplace(key, truth);
  const std::vector partners = truth_of(pairs.changed.front(), data.description.classes);
  Samples& clean = pairs.clean;
  for (std::size_t row = 0; row < clean.keys.size(); ++row) {
    std::int32_t& truth = clean.truth[row];
    if (truth == table::unlabelled) truth = partners[row];
    if (const auto equal = known.find(clean.keys[row]);
        truth == table::unlabelled && equal != known.end())
      truth = equal->second;
    clean.is_malicious[row] = truth == 1 ? 1 : 0;
  }
}

}  // namespace

Outcome<Pairs> read_pairs(const Settings& settings, const Data& data,
                          const refiner::Refiner* refiner) {
  const Description& description = data.description;
  const auto sides = read_sides(settings, description, refiner);
  if (!sides) return std::unexpected(sides.error());
  auto matches = match(*sides, settings.pair_map);
  if (!matches) return blame(settings.pairs[1], matches);
  Pairs pairs{.clean = {select(sides->front().table, matches->rows.front()), description.classes},
              .unmatched = std::move(matches->unmatched)};
  for (std::size_t side = 1; side < sides->size(); ++side)
    pairs.changed.push_back(select((*sides)[side].table, matches->rows[side]));
  complete_labels(pairs, data);
  return pairs;
}

Result<Pairs> junk_pairs(const Data& data, double blocks, const refiner::Refiner& refiner) {
  const auto& [description, samples, streams] = data;
  const std::vector rows = samples.rows_in(Part::holdout, description.seed);
  const perturb::Attack attack{.families = perturb::families_in(streams),
                               .budget = {.blocks = blocks},
                               .max_length = description.max_length};
  if (attack.families.empty()) return fail("no kind of junk is made of these mnemonics", "");
  std::vector<Stream> perturbed(rows.size()), proved(rows.size());
  parallel_each(rows.size(), 4, [&](std::size_t i) {
    const Random random = Random(description.seed).fork(samples.keys[rows[i]]);
    perturbed[i] = insert_random(streams[rows[i]], attack, random).stream;
    proved[i] = without(perturbed[i], stream::proved_junk(perturbed[i]));
  });
  return Pairs{.clean = {select(samples.table, rows), description.classes},
               .changed = {table_of_counts(std::move(perturbed), description),
                           table_of_counts(refined(std::move(proved), refiner), description)}};
}

}  // namespace malrefine::audit
