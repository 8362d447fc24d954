// malrefine._learning: all that needs libtorch. _learning.pyi describes it.
#include <nanobind/stl/string.h>

#include <format>
#include <ranges>

#include "audit/representation.h"
#include "base/text.h"
#include "call.h"
#include "cli/commands.h"
#include "cli/learning/embedding.h"
#include "cli/options.h"
#include "detect/function.h"

namespace malrefine::python {
namespace {

using cli::Action;
using cli::Status;

std::vector<double> scores_in(const nb::object& result) {
  const auto scores = nb::cast<nb::ndarray<const double, nb::ndim<1>, nb::c_contig>>(result);
  return {scores.data(), scores.data() + scores.size()};
}

// The function is given copies, since it may keep or change them.
cli::Embedding embedding_of(Call& call, nb::handle function, bool reads_features) {
  cli::Embedding embedding;
  if (function.is_none()) return embedding;
  const auto score = [&call, function](const auto& make_argument) {
    std::vector<double> scores;
    call.in_python([&] { scores = scores_in(function(make_argument())); });
    return scores;
  };
  if (reads_features) {
    embedding.of_features = [score](MatrixView rows) {
      std::vector values(rows.values().begin(), rows.values().end());
      return score([&] { return array_of<float>(std::move(values), {rows.rows, rows.width}); });
    };
  } else {
    embedding.of_streams = [score](std::span<const std::string> texts) {
      return score([&] {
        nb::list list;
        for (const std::string& text : texts) list.append(str_of(text));
        return list;
      });
    };
  }
  return embedding;
}

struct ScoreColumns {
  TextColumn ids, verdicts, refined_verdicts;
  std::vector<double> scores, refined_scores;
  std::map<std::string, std::vector<double>> shares;  // NaN for the rows that lack the block

  void add(std::string_view id, const evaluate::Scored& scored) {
    const auto& [before, after, unknown] = scored.prediction;
    if (scored.reasons) {
      add_share("base", scored.reasons->base);
      for (const evaluate::Share& share : scored.reasons->blocks)
        add_share(share.name, share.amount);
    }
    ids.add(printable(id));
    scores.push_back(before.score);
    verdicts.add(before.name);
    if (!after) return;
    refined_scores.push_back(after->score);
    refined_verdicts.add(after->name);
  }

  void add_share(std::string name, double amount) {
    while (shares[name].size() > scores.size()) name += '\'';  // two blocks have the name
    shares[name].resize(scores.size(), NAN);
    shares[name].push_back(amount);
  }

  void move_into(nb::dict& report) && {
    nb::dict blocks;
    for (auto& [name, amounts] : shares) {
      amounts.resize(scores.size(), NAN);
      blocks[str_of(name)] = array_of<double>(std::move(amounts));
    }
    report["shares"] = blocks;
    report["ids"] = std::move(ids).to_python();
    report["scores"] = array_of<double>(std::move(scores));
    report["verdicts"] = std::move(verdicts).to_python();
    report["refined_scores"] = array_of<double>(std::move(refined_scores));
    report["refined_verdicts"] = std::move(refined_verdicts).to_python();
  }
};

nb::dict train(const nb::handle& request) { return Call(request, 1).run(cli::train_command); }

nb::dict predict(const nb::handle& request, nb::handle function, bool reads_features) {
  Call call(request, 1);
  ScoreColumns columns;
  cli::Embedding embedding = embedding_of(call, function, reads_features);
  embedding.take_score = [&](std::string_view id, const evaluate::Scored& scored) {
    columns.add(id, scored);
  };
  nb::dict report =
      call.run([&](CLI::App& command) { return cli::embedded_predict(command, embedding); });
  std::move(columns).move_into(report);
  return report;
}

template <auto declare, bool reads_features>
nb::dict experiment(const nb::handle& request, nb::handle function) {
  Call call(request, 1);
  TextColumn results;
  cli::Embedding embedding = embedding_of(call, function, reads_features);
  embedding.take_results = [&](std::string_view json) { results.add(json); };
  nb::dict report = call.run([&](CLI::App& command) { return declare(command, embedding); });
  report["results"] = std::move(results).to_python();
  return report;
}

nb::dict fit_representation(const nb::handle& request) {
  audit::Settings settings{.listener = {.note = cli::tell, .left_out = cli::leave_out}};
  std::string space, model;
  const auto fit = [&] {
    const auto file = audit::fit_representation(settings, space);
    if (!file) return cli::give_up(settings.data.front(), file.error());
    model = serialise(*file);
    return Status::done;
  };
  nb::dict report = Call(request, 1).run([&](CLI::App& command) -> Action {
    command.add_option("DATA", settings.data)->required();
    command.add_option("--labels", settings.reading.label_table);
    command.add_option("--space", space);
    cli::add_fitting_options(command, settings, nullptr);
    return fit;
  });
  report["model"] = nb::bytes(model.data(), model.size());
  return report;
}

nb::dict represent(const nb::handle& request,
                   const nb::ndarray<const float, nb::ndim<2>, nb::c_contig>& rows) {
  std::string path;
  Matrix points;
  const auto apply = [&] {
    auto result = model::load(path).and_then([&](const model::ModelFile& file) {
      return audit::represent(file, {rows.data(), rows.shape(0), rows.shape(1)});
    });
    if (!result) return cli::give_up(path, result.error());
    points = std::move(*result);
    return Status::done;
  };
  nb::dict report = Call(request, 1).run([&](CLI::App& command) -> Action {
    command.add_option("MODEL", path)->required();
    return apply;
  });
  report["points"] = array_of(std::move(points));
  return report;
}

}  // namespace
}  // namespace malrefine::python

NB_MODULE(_learning, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace malrefine;
  using namespace malrefine::python;
  const auto function = nb::arg().none();
  module.def("train", train);
  module.def("predict", predict, nb::arg(), function, nb::arg());
  module.def("evaluate", experiment<cli::embedded_evaluate, false>, nb::arg(), function);
  module.def("audit", experiment<cli::embedded_audit, true>, nb::arg(), function);
  module.def("fit_representation", fit_representation);
  module.def("represent", represent);
}
