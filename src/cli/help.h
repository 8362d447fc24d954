// What the command line tells of itself: examples in --help, and completion in shells.
//
// A shell's script lists no options. On each Tab it runs `malrefine --complete WORD…`, which is
// handed over like the command that it names, and answered from that command's real options.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace CLI {
class App;
}

namespace malrefine::cli {

inline constexpr std::string_view completion_request = "--complete";

// Ends the help of the program, and of each command in it, with examples.
void add_examples(CLI::App& program);

// One line of `word<TAB>description` for each way to finish the last of `words`, which follow the
// program's name. Where there is none, the shell offers files.
[[nodiscard]] std::string completions(const CLI::App& program, std::span<char* const> words);

}  // namespace malrefine::cli
