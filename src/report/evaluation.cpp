#include "report/evaluation.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"
#include "report/table.h"

namespace malrefine::report {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

std::string rate_text(const Json& rate) {
  return rate.is_number() ? std::format("{:.2f}", 100 * rate.get<double>()) : "-";
}

// The cells of `names`, and then the record's rates with their deviations.
Row row(Row names, const Json& record, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    const Json& deviation = record.at("sd").at(key);
    names.push_back(rate_text(record.at(key)) +
                    (deviation.is_null() ? "" : " ±" + rate_text(deviation)));
  }
  return names;
}

std::string detection(const Json& detectors) {
  Table table{"Detection, clean and attacked",
              2,
              {{"detector", "samples", "precision", "recall", "F1", "accuracy", "FPR", "FNR"}}};
  for (const auto& [name, detector] : detectors.items()) {
    const auto add = [&](const char* stage, const Json& record) {
      table.rows.push_back(
          row({name, stage}, record, {"precision", "recall", "f1", "accuracy", "fpr", "fnr"}));
    };
    add("clean", detector.at("clean"));
    add("perturbed", detector.at("perturbed"));
    add("refined", detector.at("defences").at("default"));
  }
  return table.text();
}

std::string defences(const Json& detectors) {
  Table table{"Defences against the first attack",
              2,
              {{"detector", "defence", "RR", "F1", "FPR", "junk recall", "real removed"}}};
  for (const auto& [name, detector] : detectors.items())
    for (const auto& [defence, record] : detector.at("defences").items())
      table.rows.push_back(
          row({name, defence}, record, {"rr", "f1", "fpr", "junk_recall", "real_removed"}));
  return table.text();
}

std::string attacks(const Json& detectors) {
  Table table{"The default refiner against each attack",
              3,
              {{"detector", "attack", "blocks", "evading", "recovered", "ASR", "RR", "junk recall",
                "real removed"}}};
  for (const auto& [name, detector] : detectors.items()) {
    for (const auto& [attack, budgets] : detector.at("attacks").items()) {
      for (const auto& [budget, record] : budgets.items()) {
        const Json& perturbed = record.at("perturbed");
        const Row start{name, attack, std::format("{:g}%", 100 * std::stod(budget)),
                        perturbed.at("evading").dump(),
                        record.at("defences").at("default").at("recovered").dump()};
        table.rows.push_back(row(row(start, perturbed, {"asr"}),
                                 record.at("defences").at("default"),
                                 {"rr", "junk_recall", "real_removed"}));
      }
    }
  }
  return table.text();
}

std::string cautions(const Json& detectors) {
  constexpr int enough = 200;
  std::string out;
  for (const auto& [name, detector] : detectors.items()) {
    const Json& perturbed = detector.at("perturbed");
    if (perturbed.at("attacked") == 0) {
      out += std::format(
          "{} flags no positive sample, so there is nothing to attack: it needs more data.\n",
          name);
    } else if (const int evading = perturbed.at("evading"); evading < enough) {
      out +=
          std::format("The RR of {} rests on only {}: see the larger budgets and other attacks.\n",
                      name, counted(evading, "evading sample"));
    }
  }
  return out;
}

std::string curve(const Json& detectors) {
  Table table{"The default refiner at each threshold: RR / real removed", 1, {{"threshold"}}};
  for (const auto& [threshold, first] : detectors.front().at("curve").items())
    table.rows.push_back({threshold});
  for (const auto& [name, detector] : detectors.items()) {
    table.rows.front().push_back(name);
    for (Row& cells : table.rows | std::views::drop(1)) {
      const Json& point = detector.at("curve").at(cells.front());
      cells.push_back(rate_text(point.at("rr")) + " / " + rate_text(point.at("real_removed")));
    }
  }
  return table.text();
}

std::string families(const Json& detectors) {
  Table table{"Junk instructions in each attacked sample, over all detectors",
              1,
              {{"family", "inserted", "removed", "share"}}};
  const auto total = [&](const std::string& path) {
    double sum = 0;
    for (const Json& detector : detectors)
      sum += detector.at(Json::json_pointer(path)).get<double>();
    return sum;
  };
  const double samples = total("/perturbed/attacked");
  for (const auto& [family, counts] :
       detectors.front().at("defences").at("default").at("families").items()) {
    const std::string path = "/defences/default/families/" + family;
    const double inserted = total(path + "/inserted"), removed = total(path + "/removed");
    if (inserted == 0) continue;
    table.rows.push_back({family, std::format("{:.1f}", inserted / samples),
                          std::format("{:.1f}", removed / samples), rate_text(removed / inserted)});
  }
  return table.text();
}

std::string cases(const Json& detectors) {
  std::string out;
  for (const auto& [name, detector] : detectors.items()) {
    if (detector.at("cases").empty()) continue;
    const Json& first = detector.at("cases").front();
    const auto score = [&](const char* stage) {
      return first.at("scores").at(stage).get<double>();
    };
    out += std::format(
        "  {}, {}: clean {:.2f}, perturbed {:.2f}, refined {:.2f}; {}% of its junk removed\n    "
        "{}\n",
        name, printable(first.at("id").get<std::string>()), score("clean"), score("perturbed"),
        score("refined"), rate_text(first.at("junk_recall")),
        printable(first.at("excerpt").get<std::string>()));
  }
  return out.empty() ? "" : "\nCases (-junk removed, +junk kept, !real removed)\n" + out;
}

std::string training_times(const Json& results) {
  Table table{"Training, for one split", 1, {{"model", "seconds", "first reward", "last reward"}}};
  const auto number = [](const Json& value, int digits) {
    return std::format("{:.{}f}", value.get<double>(), digits);
  };
  for (const auto& [name, refiner] : results.at("refiners").items()) {
    Row& cells = table.rows.emplace_back(Row{name + " refiner", number(refiner.at("seconds"), 1)});
    if (const Json& rewards = refiner.at("reward_curves").front(); !rewards.empty())
      cells.insert(cells.end(), {number(rewards.front(), 3), number(rewards.back(), 3)});
  }
  for (const auto& [name, detector] : results.at("detectors").items())
    if (const Json& seconds = detector.at("seconds"); seconds.contains("training"))
      table.rows.push_back({name, number(seconds.at("training"), 1)});
  return table.text();
}

}  // namespace

std::string evaluation_tables(const Json& results) {
  const Json &detectors = results.at("detectors"), &settings = results.at("settings");
  return std::format(
             "{} against the rest, on the {} part of {}. Rates are in percent, with their standard "
             "deviation.\n",
             printable(results.at("positive").get<std::string>()),
             settings.at("measured_on").get<std::string>(),
             counted(settings.at("splits"), "split")) +
         detection(detectors) + defences(detectors) + cautions(detectors) + attacks(detectors) +
         curve(detectors) + families(detectors) + cases(detectors) + training_times(results);
}

}  // namespace malrefine::report
