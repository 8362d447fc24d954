// One path of a data set, and how the samples under it get their labels.
#pragma once

#include <memory>
#include <string>

#include "data/label_table.h"

namespace malrefine::data {

struct SourceOptions {
  std::string label_table;   // a path; if empty, one is looked for at the top of each folder
  std::string label_column;  // of that table; if empty, it is found by its name
  InputOptions inputs;
  bool needs_labels = true;
};

// In lower case, and not that of a compressed file: `.csv` for `A.CSV.gz`.
[[nodiscard]] std::string extension_of(std::string_view name);

// Hidden files, and what archivers and BIG 2015 leave beside the samples.
[[nodiscard]] bool is_clutter(std::string_view path);

class Source {
 public:
  // A table that the options name is not read again if an `earlier` source has it.
  [[nodiscard]] static Result<Source> open(const std::string& path, const SourceOptions& options,
                                           const Source* earlier = nullptr);

  [[nodiscard]] const LabelTable* table() const { return table_.get(); }
  [[nodiscard]] const std::string& table_name() const { return table_name_; }

  // False for the label table and for clutter.
  [[nodiscard]] bool is_sample(const std::string& input) const;

  // By the label table, or else the sample's `own`, or else by its folder. Empty if it has none.
  // The `id` is the name of the input, unless that holds several samples.
  [[nodiscard]] Result<std::string> label_of(const std::string& id, const std::string& own,
                                             const std::string& input, Bytes file) const;

  [[nodiscard]] Error missing_label() const;

 private:
  [[nodiscard]] std::string_view below(std::string_view input) const;
  [[nodiscard]] std::string folder_of(std::string_view input) const;
  [[nodiscard]] std::vector<Input> survey(const InputOptions& options);

  std::string path_;
  std::string wrapper_;  // the one folder that an archive has everything in, with its slash
  std::string table_name_;
  std::shared_ptr<const LabelTable> table_;
};

}  // namespace malrefine::data
