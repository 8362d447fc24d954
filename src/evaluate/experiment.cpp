#include "evaluate/experiment.h"

#include <format>
#include <ranges>

#include "base/host.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "data/split.h"
#include "evaluate/attacks.h"
#include "evaluate/model_store.h"
#include "evaluate/trial.h"
#include "refiner/refine.h"

namespace malrefine::evaluate {
namespace {

using stream::Stream;
using DetectorPointer = std::unique_ptr<detect::Detector>;

constexpr const char* own_name = "own";

class Experiment {
 public:
  Experiment(const data::Dataset& dataset, data::Split split, const Settings& settings,
             unsigned index, Random random)
      : settings_(settings),
        stage_(std::format("split {} of {}", index + 1, settings.splits)),
        random_(random),
        split_(std::move(split)),
        training_{.train = split_.train,
                  .validation = split_.validation,
                  .classes = dataset.classes,
                  .max_length = settings.max_length,
                  .max_epochs = settings.epochs,
                  .seed = random.fork(1).next()},
        store_(settings.model_folder, std::format("split{}", index + 1), training_),
        families_(FamilySplit::of(split_.train)),
        records_(settings.positives.size()) {}

  Result<std::vector<Json>> run() {
    if (const auto ready = prepare_defences(); !ready) return fail(ready);
    // The user's own comes first: if it does not work, that should show soon.
    if (settings_.own_detector != nullptr)
      if (const auto done = measure(own_name, *settings_.own_detector, nullptr); !done)
        return fail(done);
    for (const std::string& name : settings_.detectors) {
      if (const auto done = train_and_measure(name); !done)
        for (Json& record : records_) record["failures"][name] = done.error().message();
    }
    return std::move(records_);
  }

 private:
  void tell(const std::string& what) const { settings_.tell(stage_ + ": " + what); }

  [[nodiscard]] perturb::Attack training_attack() const {
    return {.families = families_.seen, .max_length = settings_.max_length};
  }

  Result<const refiner::Refiner*> train_refiner(const std::string& name,
                                                const std::string& policy) {
    learn::RefinerOptions options = settings_.refiner;
    options.policy = policy;
    options.left_out = families_.unseen;
    const std::string key = policy == "paper"
                                ? std::format("{}", options.paper.beta.value_or(-1))
                                : std::format("{} {}", options.lookahead.max_real_removed,
                                              options.lookahead.memory_kib);
    const auto file = store_.get(policy, key, [&](const std::string& checkpoint) {
      tell(std::format("training the {} refiner", policy));
      options.paper.checkpoint = checkpoint;
      return learn::train_refiner(training_, options);
    });
    return file.and_then(refiner::load_refiner).transform([&](auto&& refiner) {
      Json record{{"seconds", training_seconds(*file)},
                  {"reward_curves", Json::array({file->tensors.at("reward_curve").values})}};
      for (const char* setting : {"threshold", "beta"})
        if (file->settings.contains(setting))
          record[setting] = model::Reader(*file).number(setting, 0, 1);
      for (Json& each : records_) each["refiners"][name] = record;
      return refiners_.emplace_back(std::forward<decltype(refiner)>(refiner)).get();
    });
  }

  Result<> prepare_defences() {
    auto shipped = refiner::open_refiner("");
    if (!shipped) return fail(shipped);
    const auto trained = train_refiner("default", "lookahead");
    if (!trained) return fail(trained);
    const auto paper = settings_.has("paper") ? train_refiner("paper", "paper") : nullptr;
    if (!paper) return fail(paper);
    const auto has_code = [](const auto& part) {
      return std::ranges::any_of(part, &Stream::has_code);
    };
    defences_ = {
        .trained = *trained,
        .shipped = refiners_.emplace_back(std::move(*shipped)).get(),
        .paper = *paper,
        .own = settings_.own_refiner,
        .blocklist = learn_blocklist(split_.validation, training_attack(), random_.fork(2)),
        .has_code = has_code(split_.train) || has_code(split_.validation) || has_code(split_.test)};
    std::vector<perturb::Perturbed> clean;
    for (const Stream& stream : settings_.on_validation ? split_.validation : split_.test)
      clean.push_back({stream, std::vector<std::uint8_t>(stream.size())});
    clean_ = defend(std::move(clean), defences_, random_.fork(3));
    return {};
  }

  Result<model::ModelFile> train_hardened(const std::string& name) const {
    tell(std::format("training {} on perturbed samples", name));
    const auto train = learn::half_perturbed(split_.train, training_attack(), random_.fork(4));
    const auto validation =
        learn::half_perturbed(split_.validation, training_attack(), random_.fork(5));
    detect::Training training = training_;
    training.train = train;
    training.validation = validation;
    return learn::train_detector(name, training);
  }

  Result<> train_and_measure(const std::string& name) {
    const auto file = store_.get(name, "", [&](const std::string&) {
      tell("training " + name);
      return learn::train_detector(name, training_);
    });
    const auto detector = file.and_then(learn::load_detector);
    if (!detector) return fail(detector);
    Result<DetectorPointer> hardened;
    if (settings_.has("adversarial_training")) {
      hardened =
          store_
              .get(name + "-hardened", "", [&](const std::string&) { return train_hardened(name); })
              .and_then(learn::load_detector);
    }
    if (!hardened) return fail(hardened);
    return measure(name, **detector, hardened->get()).transform([&] {
      for (Json& record : records_)
        record["detectors"][name]["seconds"]["training"] = training_seconds(*file);
    });
  }

  Result<> measure(const std::string& name, const detect::Detector& detector,
                   const detect::Detector* hardened) {
    Judge judge(detector), hardened_judge(hardened != nullptr ? *hardened : detector);
    for (const auto& [label, record] : std::views::zip(settings_.positives, records_)) {
      tell(std::format("attacking {} with {}", name, printable(label)));
      const auto positive = detect::stand_in_for(label, detector.classes());
      if (!positive) return fail(positive);
      const Trial trial{.clean = clean_,
                        .label = label,
                        .judge = &judge,
                        .hardened = hardened != nullptr ? &hardened_judge : nullptr,
                        .positive = *positive,
                        .threshold = settings_.threshold,
                        .defences = defences_.names()};
      auto result = attack_in_every_way(trial, detector);
      if (!result) return fail(result);
      record["detectors"][name] = std::move(*result);
    }
    return {};
  }

  [[nodiscard]] Result<Json> attack_in_every_way(const Trial& trial,
                                                 const detect::Detector& detector) const {
    const Stopwatch stopwatch;
    const auto start = trial.before_attack();
    if (!start) return fail(start);
    std::vector<Stream> targets, practice;
    for (const std::size_t index : start->targets) targets.push_back(clean_[index].input.stream);
    std::ranges::copy_if(split_.train, std::back_inserter(practice),
                         [&](const Stream& stream) { return stream.label == trial.label; });
    const detect::Scorer scorer = [&](std::span<const Stream> streams) {
      stop_if_asked();
      return detector.logits(streams).transform(
          [&](const auto& all) { return trial.margins(all); });
    };

    Json record{{"clean", start->record}};
    for (const auto& [name, budget] :
         std::views::cartesian_product(settings_.attacks, settings_.budgets)) {
      const perturb::Attack attack{.families = name == "unseen" ? families_.unseen : families_.seen,
                                   .budget = {.blocks = budget},
                                   .max_length = settings_.max_length,
                                   .queries = settings_.queries};
      if (attack.families.empty()) continue;
      const Random random =
          random_.fork(6).fork(std::ranges::find(attack_names, name) - attack_names.begin());
      const auto result =
          run_attack(name, practice, targets, scorer, attack, random)
              .and_then([&](std::vector<perturb::Perturbed>&& perturbed) {
                return trial.after_attack(start->targets,
                                          defend(std::move(perturbed), defences_, random.fork(0)),
                                          name == settings_.attacks.front());
              });
      if (!result) return result;
      if (!record.contains("perturbed")) record.update(*result);
      record["attacks"][name][std::format("{}", budget)] = *result;
    }
    record["seconds"]["attacks_and_defences"] = stopwatch.seconds();
    return record;
  }

  const Settings& settings_;
  std::string stage_;
  Random random_;
  data::Split split_;
  detect::Training training_;
  ModelStore store_;
  FamilySplit families_;
  std::vector<std::unique_ptr<refiner::Refiner>> refiners_;
  Defences defences_;
  std::vector<Sample> clean_;
  std::vector<Json> records_;
};

}  // namespace

Result<std::vector<Json>> run_split(const data::Dataset& dataset, const Settings& settings,
                                    unsigned index) {
  const Random random = Random(settings.seed).fork(index);
  return data::split(dataset, random.fork(0)).and_then([&](data::Split&& split) {
    return Experiment(dataset, std::move(split), settings, index, random).run();
  });
}

}  // namespace malrefine::evaluate
