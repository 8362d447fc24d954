#include "detect/verdict.h"

#include <format>
#include <ranges>

#include "base/lines.h"
#include "data/class_names.h"

namespace malrefine::detect {
namespace {

bool is_benign(const std::string& name) {
  return data::is_benign_name(name) || name == other_classes;
}

// The index of the first class that is so named, or the number of classes.
std::size_t find_class(std::span<const std::string> classes, const auto& is_named) {
  return std::ranges::find_if(classes, is_named) - classes.begin();
}

double log_sum_exp(auto&& logits) {
  const double most = std::ranges::max(logits);
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - most);
  return most + std::log(sum);
}

}  // namespace

std::vector<double> softmax(std::span<const double> logits) {
  const double total = log_sum_exp(logits);
  return logits | std::views::transform([&](double logit) { return std::exp(logit - total); }) |
         std::ranges::to<std::vector>();
}

double Positive::log_odds(std::span<const double> logits) const {
  std::array<std::vector<double>, 2> sides;
  for (std::size_t i = 0; i < logits.size(); ++i) sides[is_class[i] ? 1 : 0].push_back(logits[i]);
  return log_sum_exp(sides[1]) - log_sum_exp(sides[0]);
}

Positive one_class(std::span<const std::string> classes, std::size_t index) {
  Positive positive{classes[index], std::vector<bool>(classes.size())};
  positive.is_class[index] = true;
  return positive;
}

Result<Positive> choose_positive(std::span<const std::string> classes, const std::string& name) {
  const auto choices = [&] {
    return std::format("pass --positive with one of {}{}", classes | std::views::take(20),
                       classes.size() > 20 ? " and so on" : "");
  };
  if (!name.empty()) {
    std::size_t index = std::ranges::find(classes, name) - classes.begin();
    if (index == classes.size())
      index = find_class(classes, [&](const auto& c) { return lower_case(c) == lower_case(name); });
    if (index == classes.size())
      return fail(std::format("no class is called {:?}", name), choices());
    return one_class(classes, index);
  }
  const std::size_t benign = find_class(classes, is_benign);
  if (classes.size() == 2) {
    return one_class(classes, benign < 2
                                  ? 1 - benign
                                  : std::min(find_class(classes, data::is_malicious_name), 1UZ));
  }
  // Among many numbered classes, 0 is just another family.
  if (benign == classes.size() || classes[benign] == "0")
    return fail(std::format("there are {} classes, and none is benign", classes.size()), choices());
  Positive positive = one_class(classes, benign);
  positive.name = "not " + positive.name;
  positive.is_class.flip();
  return positive;
}

Result<Positive> stand_in_for(const std::string& label, std::span<const std::string> classes) {
  auto named = choose_positive(classes, label);
  if (named || find_class(classes, is_benign) == classes.size() ||
      std::ranges::contains(classes, other_classes)) {
    if (!named) named.error().cause = std::format("the detector has no class called {:?}", label);
    return named;
  }
  if (data::is_benign_name(label)) return one_class(classes, find_class(classes, is_benign));
  return choose_positive(classes, "");
}

}  // namespace malrefine::detect
