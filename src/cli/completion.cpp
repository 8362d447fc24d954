#include <CLI/CLI.hpp>
#include <format>
#include <map>
#include <ranges>

#include "cli/commands.h"
#include "cli/help.h"

namespace malrefine::cli {
namespace {

// Bash parts `--name=value` into three words.
constexpr std::string_view bash_script = R"(_malrefine() {
  local word words=() current=${COMP_WORDS[COMP_CWORD]#=}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || words+=("$word")
  done
  mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" --complete "${words[@]}" "$current" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _malrefine malrefine
)";

constexpr std::string_view zsh_script = R"zsh(#compdef malrefine
_malrefine() {
  local -a found=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  local tab=$'\t'
  found=("${(@)found/$tab/:}")
  if (( $#found )); then _describe malrefine found; else _files; fi
}
if [[ $funcstack[1] == _malrefine ]]; then _malrefine; else compdef _malrefine malrefine; fi
)zsh";

constexpr std::string_view fish_script = R"(function __malrefine_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -g __malrefine_found ($words[1] --complete $words[2..] "$current" 2>/dev/null)
    set -q __malrefine_found[1]
end
complete -c malrefine -f -n __malrefine_complete -a '$__malrefine_found'
)";

struct Candidate {
  std::string word, description;
};

// CLI11 tells them only in the name of the type, as in `TEXT:{x86,x64}`.
std::vector<Candidate> choices_of(const CLI::Option& option, std::string_view prefix = "") {
  const std::string type = option.get_type_name();
  const std::size_t open = type.find('{');
  if (open == std::string::npos) return {};
  const std::string list = type.substr(open + 1, type.find('}') - open - 1);
  std::vector<Candidate> choices;
  for (const auto choice : std::views::split(list, ','))
    choices.push_back({std::format("{}{}", prefix, std::string_view(choice)), ""});
  return choices;
}

std::vector<Candidate> options_of(const CLI::App& command) {
  std::vector<Candidate> options;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames())
      options.push_back({"--" + name, option->get_description()});
    for (const std::string& name : option->get_snames())
      options.push_back({"-" + name, option->get_description()});
  }
  return options;
}

std::vector<Candidate> arguments_of(const CLI::App& command) {
  std::vector<Candidate> arguments;
  for (const CLI::App* form : command.get_subcommands({}))
    arguments.push_back({form->get_name(), form->get_description()});
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) arguments.append_range(choices_of(*option));
  }
  return arguments;
}

std::vector<Candidate> candidates_for(const CLI::App& command, const std::string& previous,
                                      const std::string& current) {
  const auto awaiting_value = [&](const std::string& name) -> const CLI::Option* {
    const auto* option = name.starts_with('-') ? command.get_option_no_throw(name) : nullptr;
    return option != nullptr && option->get_items_expected_min() > 0 ? option : nullptr;
  };
  if (const auto* option = awaiting_value(previous)) {
    const bool is_list = option->get_delimiter() == ',';
    return choices_of(*option, is_list ? current.substr(0, current.rfind(',') + 1) : "");
  }
  if (const std::size_t sign = current.find('='); sign != std::string::npos) {
    if (const auto* option = awaiting_value(current.substr(0, sign)))
      return choices_of(*option, current.substr(0, sign + 1));
  }
  return current.starts_with('-') ? options_of(command) : arguments_of(command);
}

}  // namespace

std::string completions(const CLI::App& program, std::span<char* const> words) {
  if (words.empty()) return "";
  const CLI::App* command = &program;
  std::string previous;
  for (const char* word : words.first(words.size() - 1)) {
    if (const CLI::App* form = command->get_subcommand_no_throw(word)) command = form;
    previous = word;
  }
  std::string lines;
  for (const auto& [word, description] : candidates_for(*command, previous, words.back())) {
    if (word.starts_with(words.back())) lines += std::format("{}\t{}\n", word, description);
  }
  return lines;
}

Action completion_command(CLI::App& command) {
  static const std::map<std::string, std::string_view> scripts{
      {"bash", bash_script}, {"fish", fish_script}, {"zsh", zsh_script}};
  const auto shell = std::make_shared<std::string>();
  command.add_option("SHELL", *shell, "The shell")->required()->check(CLI::IsMember(scripts));
  return [shell] {
    print(scripts.at(*shell));
    return Status::done;
  };
}

}  // namespace malrefine::cli
