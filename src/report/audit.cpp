#include "report/audit.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"
#include "report/table.h"

namespace malrefine::report {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;
using Detectors = std::vector<std::pair<std::string, const Json*>>;

std::string text(const Json& value) { return printable(value.get<std::string>()); }

// The number at `path` below the record, which may lack it.
std::string fixed(const Json& record, const std::string& path, int digits = 4, double unit = 1) {
  const Json::json_pointer pointer("/" + path);
  if (!record.contains(pointer)) return "-";
  return std::format("{:.{}f}", unit * record.at(pointer).get<double>(), digits);
}

std::string share_text(const Json& record, const std::string& path) {
  return fixed(record, path, 2, 100);
}

std::string ranged(const Json& record, const std::string& key, int digits = 4, double unit = 1) {
  if (!record.contains(key)) return "-";
  return std::format("{} ({} to {})", fixed(record, key, digits, unit),
                     fixed(record, key + "_interval/0", digits, unit),
                     fixed(record, key + "_interval/1", digits, unit));
}

Detectors detectors_in(const Json& record) {
  Detectors all;
  if (record.contains("model")) all.emplace_back("model", &record.at("model"));
  for (const auto& [name, own] : record.at("representations").items()) all.emplace_back(name, &own);
  return all;
}

const Json& audited_in(const Json& record) { return *detectors_in(record).front().second; }

std::string training_table(const Json& results) {
  const Json& vae = results.at("/training/vae"_json_pointer);
  const Json& flow = results.at("/training/flow/folds/0"_json_pointer);
  return std::format(
      "\nVAE: {} latents, {} nats a sample; {} active at 1e-3 and {} at 1e-2; {}.\n"
      "PINNFlow: loss {} to {}, of which BCE {} to {}.\n",
      vae.at("latents").dump(), fixed(vae, "kl_per_sample", 2), fixed(vae, "active_units/0.001", 0),
      fixed(vae, "active_units/0.01", 0), vae.at("collapsed") == true ? "COLLAPSED" : "no collapse",
      fixed(flow.front(), "total", 3), fixed(flow.back(), "total", 3),
      fixed(flow.front(), "bce", 3), fixed(flow.back(), "bce", 3));
}

std::string p_against_vae(const Json& results, const std::string& name) {
  for (const Json& test : results.at("mcnemar"))
    if (std::minmax(test.at("first"), test.at("second")) == std::minmax(Json(name), Json("vae")))
      return std::format("{:.2g}", test.at("p").get<double>());
  return "-";
}

std::string clean(const Json& results) {
  Table table{
      "Clean samples, with McNemar's p against vae and the boundary's box-counting dimension",
      1,
      {{"detector", "AUC", "F1", "FPR %", "p", "dimension", "R²"}}};
  for (const auto& [name, record] : detectors_in(results)) {
    const Json& figures = record->at("clean");
    table.rows.push_back({name, ranged(figures, "auc"), ranged(figures, "f1"),
                          share_text(figures, "fpr"), p_against_vae(results, name),
                          fixed(*record, "boundary/dimension", 2),
                          fixed(*record, "boundary/r2", 3)});
  }
  return table.text() +
         (results.contains("model")
              ? "  The figures of model are too good if it was trained on these samples.\n"
              : "");
}

// A row for each detector that has the figure, and a column for each probe.
std::string by_probe(const Json& results, std::string title, const auto& cell_of) {
  Table table{std::move(title), 1, {{"detector"}}};
  for (const auto& [probe, record] : results.at("diagnostics").items())
    table.rows.front().push_back(probe);
  for (const auto& [name, record] : detectors_in(results)) {
    Row cells{name};
    for (const Json& probe : record->at("probes")) cells.push_back(cell_of(probe));
    if (!cells.back().starts_with("- ") && cells.back() != "-")
      table.rows.push_back(std::move(cells));
  }
  return table.text();
}

std::string probes(const Json& results) {
  std::string out = by_probe(results, "F1 under each probe at full intensity",
                             [](const Json& probe) { return fixed(probe, "f1"); });
  out += by_probe(results, "F1 when PINNFlow was trained without the probe",
                  [](const Json& probe) { return fixed(probe, "left_out/f1"); });
  out += by_probe(results, "Verdicts that flip, in percent of the samples that the probe acts on",
                  [](const Json& probe) { return share_text(probe, "flip_rate"); });
  out += by_probe(results, "Displacement in radii of the data / cosine / neighbours kept",
                  [](const Json& probe) {
                    return std::format("{} / {} / {}", fixed(probe, "relative_displacement", 2),
                                       fixed(probe, "cosine", 2),
                                       fixed(probe, "neighbour_overlap", 2));
                  });
  Table table{
      "Percent of the verdicts of " + text(results.at("detector")) + " that flip, by intensity",
      1,
      {{"probe"}}};
  for (const double t : results.at("/settings/intensities"_json_pointer))
    table.rows.front().push_back(std::format("{}", t));
  for (const auto& [name, probe] : audited_in(results).at("probes").items()) {
    Row& cells = table.rows.emplace_back(Row{name});
    for (const Json& level : probe.at("intensities"))
      cells.push_back(share_text(level, "flip_rate"));
    cells.back() = ranged(probe, "flip_rate", 2, 100);
  }
  out += table.text();
  for (const auto& [name, why] : results.at("skipped_probes").items())
    out += std::format("  {} is left out: {}.\n", name, why.get<std::string>());
  return out;
}

// Of the probes, and of the pairs.
Detectors diagnostics_in(const Json& results) {
  Detectors all;
  for (const auto& [name, record] : results.at("diagnostics").items())
    all.emplace_back(name, &record);
  for (const char* kind : {"pairs", "junk"})
    if (results.contains(kind))
      all.emplace_back(kind, &results.at(kind).at("perturbed").at("diagnostics"));
  return all;
}

std::string diagnostics(const Json& results) {
  Table means{"Mean LED, and mean shifts of PINNFlow", 1, {{"change", "LED"}}};
  Table checks{"AUC for predicting the flips of " + text(results.at("detector")) +
                   "; * adds to margin and latent displacement",
               1,
               {{"change", "margin", "displacement", "both", "LED"}}};
  const Detectors all = diagnostics_in(results);
  for (const auto& [shift, record] : all.front().second->at("shifts").items())
    for (Table* table : {&means, &checks}) table->rows.front().push_back(shift);
  std::string remarks;
  for (const auto& [name, record] : all) {
    Row& cells = means.rows.emplace_back(Row{name, ranged(record->at("led"), "mean")});
    for (const Json& shift : record->at("shifts")) cells.push_back(fixed(shift, "mean"));

    const Json& check = record->at("flip_prediction").at(text(results.at("detector")));
    if (check.contains("skipped")) {
      remarks += std::format("  {}: not checked, as {}.\n", name, text(check.at("skipped")));
      continue;
    }
    Row& aucs = checks.rows.emplace_back(Row{name});
    for (const Json& plain : check.at("plain")) aucs.push_back(fixed(plain, "auc", 3));
    for (const Json& one : check.at("diagnostics"))
      aucs.push_back((one.value("adds", false) ? "*" : "") + fixed(one, "auc", 3));
    if (std::ranges::none_of(aucs, [](const std::string& cell) { return cell.starts_with('*'); }))
      remarks +=
          std::format("  {}: LED and the shifts add nothing to margin and displacement.\n", name);
  }
  const std::string table = checks.text();
  return means.text() + (table.empty() ? "\nPredicting flips\n" : table) + remarks;
}

std::string pairs(const Json& record, std::string_view what) {
  Table table{std::format("{} {}; {} unmatched", counted(record.at("matched"), "pair"), what,
                          record.at("unmatched").size()),
              1,
              {{"detector", "flips", "F1", "displacement"}}};
  for (const auto& [name, figures] : detectors_in(record.at("perturbed"))) {
    table.rows.push_back({name, fixed(*figures, "flips", 0), fixed(*figures, "f1"),
                          fixed(*figures, "relative_displacement", 3)});
  }
  if (!record.contains("refined")) return table.text();
  table.rows.front().append_range(
      Row{"refined: flips", "F1", "displacement undone %", "score shift undone %"});
  for (const auto& [cells, refined, undone] :
       std::views::zip(table.rows | std::views::drop(1), detectors_in(record.at("refined")),
                       detectors_in(record.at("undone")))) {
    cells.append_range(Row{fixed(*refined.second, "flips", 0), fixed(*refined.second, "f1"),
                           ranged(*undone.second, "displacement", 1, 100),
                           ranged(*undone.second, "log_odds_shift", 1, 100)});
  }
  return table.text();
}

std::string fragility(const Json& record) {
  constexpr std::size_t shown = 5;
  Table table{"The most fragile held-out samples; samples.csv has all",
              4,
              {{"sample", "label", "probe", "blocks", "score", "intensity"}}};
  for (const Json& sample : record.at("most_fragile") | std::views::take(shown)) {
    const auto blocks = sample.at("blocks") | std::views::transform(text) | std::ranges::to<Row>();
    table.rows.push_back(
        {text(sample.at("path")), text(sample.at("label")), text(sample.at("probe")),
         std::string(std::from_range, blocks | std::views::join_with(std::string_view("; "))),
         fixed(sample, "score", 3), fixed(sample, "least_intensity", 3)});
  }
  return table.text();
}

// All of the audited detector's figures, and those of the others that changed.
std::string baseline(const Json& results) {
  const Json& record = results.at("baseline");
  Table table{"Against the baseline; a change counts if the intervals do not overlap",
              4,
              {{"detector", "condition", "figure", "change", "before", "now"}}};
  for (const Json& entry : record.at("figures")) {
    if (entry.at("detector") != results.at("detector") && entry.at("change") == "same") continue;
    table.rows.push_back({text(entry.at("detector")), text(entry.at("condition")),
                          text(entry.at("figure")), text(entry.at("change")),
                          fixed(entry, "before"), fixed(entry, "now")});
  }
  std::string out = table.text();
  const auto is_audited = [&](const Json& entry) {
    return entry.at("detector") == results.at("detector");
  };
  if (std::ranges::none_of(record.at("figures"), is_audited))
    out += "\n  The baseline has no figures of this detector to compare with.\n";
  if (record.at("same_samples") == false) out += "  The baseline held out other samples.\n";
  if (record.at("same_probes") == false) out += "  The baseline's probes had other sizes.\n";
  return out;
}

std::string answer(const Json& results) {
  const Json& fragile = results.at("fragility");
  std::string out =
      std::format("\nSome probe flips the verdict of {} on {} of {} held-out samples: {}%.",
                  text(results.at("detector")), fragile.at("fragile").dump(),
                  fragile.at("samples").dump(), share_text(fragile, "share"));
  if (const Json& blocks = fragile.at("blocks"); !blocks.empty())
    out += std::format(" The block that drives the most flips is {:?}.", blocks.begin().key());
  if (!results.contains("gate")) return out + '\n';
  const Json& gate = results.at("gate");
  if (results.contains("pairs") && !audited_in(results.at("pairs").at("perturbed")).contains("f1"))
    out += "\nNo pair is labelled as malicious, so the gate does not cover the pairs.";
  return std::format("{}\nThe gate {}: its lowest F1 is {} ({}), against {}.\n", out,
                     gate.at("passed") == true ? "passes" : "FAILS", fixed(gate, "f1"),
                     gate.value("worst", ""), gate.at("fail_under").dump());
}

}  // namespace

std::string audit_tables(const Json& results) {
  const Json& data = results.at("data");
  const auto count = [&](const char* key) { return data.at(key).get<std::size_t>(); };
  std::string out = std::format(
      "{} of {} columns, with {:?} as the positive class: {} train, {} test, {} held out.\n"
      "Left out: {}, {} with conflicting labels, {} without a label. Ranges are 95% intervals.\n",
      counted(count("samples"), "sample"), count("columns"),
      results.at("positive").get<std::string>(), count("train"), count("test"), count("holdout"),
      counted(count("duplicate"), "duplicate"), count("conflict"), count("unlabelled"));
  out += training_table(results) + clean(results) + probes(results) + diagnostics(results);
  if (results.contains("pairs")) out += pairs(results.at("pairs"), "as given");
  if (results.contains("junk")) out += pairs(results.at("junk"), "with synthetic junk");
  out += fragility(results.at("fragility"));
  if (results.contains("baseline")) out += baseline(results);
  return out + answer(results);
}

}  // namespace malrefine::report
