#include "cli/tables/options.h"

namespace malrefine::cli {

void add_feature_options(CLI::App& command, table::LoadOptions& options) {
  const auto add_choice = [&](const char* name, const char* help, const std::string& first,
                              const std::string& second, const std::function<void(bool)>& set) {
    const auto choose = [=](const std::string& text) { set(text == first); };
    command.add_option_function<std::string>(name, choose, help)
        ->transform(CLI::IsMember({first, second}, CLI::ignore_case));
  };
  command.add_option("--label", options.label_column, "The column of a table that has the labels")
      ->type_name("COLUMN");
  add_choice("--version", "EMBER's feature version; 2, or that of the data", "2", "3",
             [&](bool is_2) { options.version = is_2 ? ember::Version::v2 : ember::Version::v3; });
  add_choice("--dialect", "How version 2 hashes the entry section; chars is the published way",
             "chars", "whole", [&](bool is_chars) {
               options.dialect = is_chars ? ember::Dialect::chars : ember::Dialect::whole;
             });
  add_choice("--zips", "Open every zip file, or take each as one sample", "open", "whole",
             [&](bool opens) { options.zips = opens ? table::Zips::open : table::Zips::whole; });
  command.add_flag("--samples", options.only_samples,
                   "Take every file for a sample, even if it looks like a table or raw records");
}

void add_table_options(CLI::App& command, table::LoadOptions& options) {
  command.add_option("--labels", options.label_table,
                     "A table of names or hashes and labels, or one label for each row");
  add_feature_options(command, options);
  add_password(command, options.inputs);
}

void tell_of(std::string_view name, const table::Loaded& loaded, Status& status) {
  for (const auto& [input, error] : loaded.problems) status = leave_out(input, error);
  for (const std::string& note : loaded.notes) tell(name, note);
}

}  // namespace malrefine::cli
