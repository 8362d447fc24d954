#include "cli/help.h"

#include <CLI/CLI.hpp>
#include <format>

namespace malrefine::cli {
namespace {

struct Example {
  std::string_view words, purpose;
  bool is_first_step = false;  // and so also in the help of the program itself
};

constexpr Example examples[] = {
    {"scan sample.exe", "List the junk in one file", true},
    {"scan sample.exe --calls --report sample.html", "Draw it as a page, with the API calls"},
    {"scan --json samples/ > scan.jsonl", "Keep the findings of a whole folder"},
    {"clean sample.exe -o cleaned.exe --undo undo.json", "Clean a file, reversibly", true},
    {"clean samples.zip -o cleaned/ --undo all.json", "Clean all that is in an archive"},
    {"restore cleaned.exe --undo undo.json -o original.exe", "Undo the cleaning of one file"},
    {"restore cleaned/ --undo all.json -o originals/", "Undo that of a folder"},
    {"opcodes --refined sample.exe", "Print the mnemonics as they were before the junk"},
    {"opcodes --refined --bytes --by-function sample.exe", "Print each function's real bytes"},
    {"refine sample.exe", "Also remove the junk that cannot be proved"},
    {"refine samples/ --threshold 0.9 > streams.tsv", "Remove only what the model is sure of"},
    {"report scan.jsonl -o scan.html", "Draw what scan --json printed"},
    {"report results/ -o results.html", "Redraw an evaluation or an audit"},
    {"features samples/ -o samples.parquet", "Extract EMBER's version 2 features"},
    {"features samples.zip --version 3 -o samples.npy", "Extract those of version 3, for NumPy"},
    {"train detector labelled/ --arch tcn -o tcn.model", "Learn from opcodes, a folder a class"},
    {"train detector labelled/ --arch lightgbm -o trees.txt", "Learn from EMBER's features"},
    {"train refiner labelled/ -o refiner.model", "Learn what junk looks like in your own code"},
    {"train refiner labelled/ --policy paper -o paper.model", "Train MalRefiner as published"},
    {"predict samples/ --model tcn.model --refine", "Score samples with and without their junk"},
    {"predict samples/ --model trees.txt --explain", "Show the features behind each score"},
    {"evaluate labelled/ -o results/", "Measure every detector and defence"},
    {"evaluate labelled/ --model tcn.model -o results/", "Measure the detector that you have"},
    {"audit table.csv --label class -o audit/", "Audit a table of features", true},
    {"audit labelled/ --model trees.txt --fail-under 0.95 -o audit/", "Gate a release"},
    {"completion bash > malrefine.bash", "Write a script to source from ~/.bashrc"},
    {"completion zsh > _malrefine", "Write one to put in a folder of $fpath"},
    {"completion fish > malrefine.fish", "Write one to put in ~/.config/fish/completions"},
};

void add_examples_under(CLI::App& command, const std::string& prefix) {
  std::string footer = "EXAMPLES:";
  for (const auto& [words, purpose, is_first_step] : examples) {
    if (prefix.empty() ? is_first_step : words.starts_with(prefix))
      footer += std::format("\n  # {}\n  malrefine {}", purpose, words);
  }
  command.footer(footer);
  for (CLI::App* form : command.get_subcommands({}))
    add_examples_under(*form, prefix + form->get_name() + ' ');
}

}  // namespace

void add_examples(CLI::App& program) {
  program.get_formatter()->enable_footer_formatting(false);
  add_examples_under(program, "");
}

}  // namespace malrefine::cli
