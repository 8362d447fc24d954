#include "detect/ensemble.h"

#include <ranges>
#include <unordered_set>

#include "base/encoding.h"
#include "base/text.h"
#include "detect/lightgbm_text.h"
#include "ember/dialect.h"

namespace malrefine::detect {
namespace {

constexpr std::string_view format_version = "1";

// What follows this in a name only makes it distinct.
constexpr std::string_view suffix_mark = "%_";

std::string unescaped(std::string_view word) {
  std::string name;
  for (word = word.substr(0, word.find(suffix_mark)); !word.empty();) {
    unsigned char byte = word.front();
    const bool is_escape = byte == '%' && word.size() >= 3;
    if (is_escape) std::from_chars(word.data() + 1, word.data() + 3, byte, 16);
    name += static_cast<char>(byte);
    word.remove_prefix(is_escape ? 3 : 1);
  }
  return name;
}

Result<> read_objective(TextSection& head, Ensemble& model) {
  std::string_view settings = head.text("objective");
  const std::string_view name = take_word(settings);
  const bool has_many = is_one_of("multiclass multiclassova", name);
  if (!has_many && !is_one_of("binary cross_entropy xentropy", name))
    return fail(std::format("the LightGBM model has the objective {:?}, which gives no probability",
                            name.empty() ? "custom" : name.substr(0, 40)),
                "use binary, cross_entropy, multiclass or multiclassova");
  model.is_softmax = name == "multiclass";
  while (!settings.empty()) {
    std::string_view setting = take_word(settings);
    if (take_until(setting, ':') == "sigmoid") model.slope = number_in<double>(setting).value_or(0);
  }
  head.require(model.slope > 0 && model.slope < 1e30, "objective");
  model.outputs = head.count("num_class", has_many ? 2 : 1, has_many ? max_model_classes : 1);
  if (head.has("num_tree_per_iteration"))
    std::ignore = head.count("num_tree_per_iteration", model.outputs, model.outputs);
  return {};
}

void read_names(TextSection& head, Ensemble& model) {
  const bool is_ours = head.has("malrefine_format");
  const std::size_t classes = std::max(model.outputs, 2UZ);
  if (is_ours) {
    for (const auto word : head.words("malrefine_classes", classes))
      model.classes.push_back(unescaped(word));
  } else {
    for (std::size_t i = 0; i < classes; ++i) model.classes.push_back(std::to_string(i));
  }
  const auto columns = head.words("feature_names", model.schema.width);
  const auto is_made_up = [](const auto& column) {
    return std::get<1>(column) == std::format("Column_{}", std::get<0>(column));
  };
  if (std::ranges::all_of(std::views::enumerate(columns), is_made_up)) return;
  for (const auto word : columns)
    model.schema.columns.push_back(is_ours ? unescaped(word) : std::string(word));
}

std::optional<ember::Dialect> guess_dialect(std::string_view ranges, const Ensemble& model) {
  std::vector<ember::ColumnUse> columns(model.schema.width);
  for (ember::ColumnUse& column : columns) {
    std::string_view range = take_word(ranges);  // `[low:high]`, `none`, or categories
    if (!range.starts_with('[')) continue;
    column.low = number_in<double>(take_until(range, ':').substr(1)).value_or(0);
    column.high = number_in<double>(take_until(range, ']')).value_or(0);
  }
  for (const Tree& tree : model.trees)
    for (const Node& node : tree.nodes) columns[node.column].splits += node.is_leaf() ? 0 : 1;
  return ember::dialect_of(columns);
}

void read_scheme(const TextSection& head, Ensemble& model) {
  Schema& schema = model.schema;
  if (head.has("malrefine_format") && !head.has("malrefine_ember")) return;
  schema.version = ember::version_of_width(schema.width);
  if (schema.version != ember::Version::v2) return;
  for (const auto dialect : {ember::Dialect::chars, ember::Dialect::whole})
    if (head.text("malrefine_dialect") == name_of(dialect)) schema.dialect = dialect;
  if (!schema.dialect) schema.dialect = guess_dialect(head.text("feature_infos"), model);
}

Result<> read_trees(std::string_view& text, Ensemble& model) {
  for (std::size_t leaves = 0; text.starts_with("Tree=");) {
    take_until(text, '\n');
    TextSection section(std::format("tree {}", model.trees.size()), text);
    if (text.empty()) break;
    if (leaves == max_model_leaves || model.trees.size() == max_model_trees)
      return fail(std::format("the LightGBM model is over the limit of {} trees or {} leaves",
                              max_model_trees, max_model_leaves),
                  "train a smaller one");
    auto tree = read_tree(section, model.schema.width, max_model_leaves - leaves);
    if (!tree) return fail(tree);
    leaves += (tree->nodes.size() + 1) / 2;
    model.trees.push_back(std::move(*tree));
  }
  if (text.empty() || model.trees.empty() || model.trees.size() % model.outputs != 0)
    return fail("the LightGBM model is cut short, or lacks trees", "copy it or save it again");
  return {};
}

}  // namespace

bool is_lightgbm_text(std::string_view text) {
  if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  text = text.substr(0, 64);
  return take_word(text) == "tree" && take_word(text).contains('=');
}

Result<Ensemble> read_ensemble(std::string_view text) {
  if (!is_lightgbm_text(text))
    return fail("it is not a LightGBM model in text form", "save it with `Booster.save_model`");
  TextSection head("the head", text);
  if (head.has("malrefine_format") && head.text("malrefine_format") != format_version)
    return fail("the model is of a format that this version does not know",
                "update malrefine, or train the model again");
  if (text.empty()) return fail("the LightGBM model is cut short", "copy it or save it again");
  Ensemble model;
  model.schema.width = head.count("max_feature_idx", 0, max_model_width - 1) + 1;
  if (const auto known = read_objective(head, model); !known) return fail(known);
  read_names(head, model);
  const auto read = head.finish().and_then([&] { return read_trees(text, model); });
  if (!read) return fail(read);
  // Such a model splits on the places of values in lists that only the Python package looks up.
  if (text.contains("\npandas_categorical:[["))
    return fail("the LightGBM model was trained on pandas categories, which are not supported",
                "put the categories' codes in the table, and delete the model's last line");
  const std::size_t rounds = model.trees.size() / model.outputs;
  if (head.has("average_output")) model.divisor = static_cast<double>(rounds);
  read_scheme(head, model);
  return model;
}

std::string annotated(std::string text, std::span<const std::string> classes,
                      const Schema& schema) {
  std::string lines = std::format("malrefine_format={}\nmalrefine_classes={:s}\n", format_version,
                                  escaped_names(classes) | std::views::join_with(' '));
  if (schema.version)
    lines += std::format("malrefine_ember={}\n", static_cast<int>(*schema.version));
  if (schema.dialect) lines += std::format("malrefine_dialect={}\n", name_of(*schema.dialect));
  return std::move(text.insert(text.find("feature_names="), lines));
}

std::vector<std::string> escaped_names(std::span<const std::string> names) {
  std::vector<std::string> words;
  std::unordered_set<std::string_view> seen{""};
  for (const std::string& name : names) {
    std::string word;
    for (const char c : name) {
      const auto byte = static_cast<unsigned char>(c);
      const bool is_plain = byte > ' ' && byte < 127 && !std::string_view("\"%,:=[]{}").contains(c);
      word += is_plain ? std::string{c} : std::format("%{:02x}", byte);
    }
    if (!seen.insert(name).second) word += std::format("{}{}", suffix_mark, words.size());
    words.push_back(std::move(word));
  }
  return words;
}

}  // namespace malrefine::detect
