#include "data/source.h"

#include <filesystem>
#include <format>

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/zip.h"
#include "stream/chunks.h"

namespace malrefine::data {
namespace {

namespace fs = std::filesystem;

// What `features` writes beside its output is no label table.
bool is_named_as_table(std::string_view name) {
  return is_one_of(".csv .tsv", extension_of(name)) && !name.ends_with(".npy.csv") &&
         !name.ends_with(".dat.csv");
}

std::optional<Content> archive_at(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_regular_file(path, error)) return std::nullopt;
  const auto content = read_large_file(path);
  return content && is_zip(content->bytes) ? std::optional(*content) : std::nullopt;
}

}  // namespace

std::string extension_of(std::string_view name) {
  fs::path path = lower_case(name);
  if (is_one_of(".gz .xz .bz2 .zst", path.extension().native())) path.replace_extension();
  return path.extension();
}

bool is_clutter(std::string_view path) {
  return path.starts_with('.') || path.contains("/.") || path.contains("!.") ||
         path.contains("__MACOSX/") || path.ends_with(".bytes");
}

// Finds the wrapper, and returns the files at the top that are named as tables.
std::vector<Input> Source::survey(const InputOptions& options) {
  std::vector<Input> tables;
  std::error_code error;
  for (fs::directory_iterator it(path_, error), end; !error && it != end; it.increment(error)) {
    const std::string& name = it->path().native();
    if (std::error_code unknown; is_named_as_table(name) && it->is_regular_file(unknown))
      tables.push_back({name, read_file(name)});
  }
  OpenZips archives(options.password);
  if (const auto archive = archive_at(path_); archive && archives.open(path_, *archive)) {
    // Samples are not unpacked twice.
    const auto may_matter = [&](const std::string& name) {
      return is_named_as_table(name) ||
             (!below(name).contains('/') && extension_of(name) == ".zip");
    };
    std::optional<std::string> shared;
    while (auto input = archives.next(may_matter)) {
      const auto& content = input->content;
      if (content && is_zip(content->bytes) && archives.open(input->name, *content)) continue;
      const std::string_view member = below(input->name);
      if (is_clutter(member)) continue;
      const std::string_view folder = member.substr(0, member.find('/') + 1);
      shared = shared.value_or(std::string(folder)) == folder ? folder : "";
      if (is_named_as_table(member)) tables.push_back(std::move(*input));
    }
    wrapper_ = shared.value_or("");
  }
  std::erase_if(tables, [&](const Input& table) {
    return below(table.name).contains('/') || !is_sample(table.name) || !table.content ||
           stream::is_opcode_list(*table.content);
  });
  std::ranges::sort(tables, {}, &Input::name);
  return tables;
}

Result<Source> Source::open(const std::string& path, const SourceOptions& options,
                            const Source* earlier) {
  Source source;
  source.path_ = path;
  auto tables = source.survey(options.inputs);
  if (!options.label_table.empty() && earlier != nullptr) {
    source.table_ = earlier->table_;
    source.table_name_ = earlier->table_name_;
    return source;
  }
  if (!options.label_table.empty())
    tables = {{options.label_table, read_file(options.label_table)}};
  for (const auto& [name, content] : tables) {
    auto table = content.and_then(
        [&](const Content& text) { return LabelTable::read(text, options.label_column); });
    if (!table && tables.size() > 1) continue;
    if (!table && options.label_table.empty() && !options.needs_labels) break;
    if (!table) {
      return fail(std::format("the label table {:?}: {}", name, table.error().cause),
                  table.error().remedy);
    }
    if (source.table_) {
      return fail(
          std::format("both {:?} and {:?} could be the label table", source.table_name_, name),
          "name one with --labels");
    }
    source.table_ = std::make_shared<const LabelTable>(std::move(*table));
    source.table_name_ = name;
  }
  return source;
}

std::string_view Source::below(std::string_view input) const {
  input.remove_prefix(std::min(input.size(), path_.size() + (path_.ends_with('/') ? 0 : 1)));
  if (input.starts_with("./")) input.remove_prefix(2);
  return input.starts_with(wrapper_) ? input.substr(wrapper_.size()) : input;
}

bool Source::is_sample(const std::string& input) const {
  std::error_code error;
  return input != table_name_ && !is_clutter(below(input)) &&
         !(table_ && fs::equivalent(input, table_name_, error));
}

// The name of an archive is no folder's: samples often come in one each.
std::string Source::folder_of(std::string_view input) const {
  const std::string_view path = below(input);
  const std::size_t slash = path.find('/');
  if (slash == std::string_view::npos) return wrapper_.substr(0, wrapper_.size() - 1);
  const std::string_view folder = path.substr(0, slash);
  std::error_code error;
  const bool is_real = !folder.contains('!') || fs::is_directory(fs::path(path_) / folder, error);
  return std::string(is_real ? folder : folder.substr(folder.rfind('!') + 1));
}

Result<std::string> Source::label_of(const std::string& id, const std::string& own,
                                     const std::string& input, Bytes file) const {
  if (!table_) return own.empty() ? folder_of(input) : own;
  return table_->label_of(id, id == input ? file : Bytes{})
      .transform([&](const std::string& label) { return label.empty() ? own : label; });
}

Error Source::missing_label() const {
  if (table_) {
    return {std::format("it has no label: {:?} has none for its name or hash", table_name_),
            "add a row for it, or remove it"};
  }
  return {"it has no label",
          "put it in a folder named for its class, label its line, or pass a table with --labels"};
}

}  // namespace malrefine::data
