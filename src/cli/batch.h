// Runs a job on every input in parallel, and prints the results in input order. All that
// is printed or told goes to the host instead, if there is one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/document.h"
#include "base/inputs.h"

namespace malrefine::cli {

enum class Status : std::uint8_t { done = 0, input_failed = 1, wrong_usage = 2, gate_failed = 3 };

struct Outcome {
  Document output;                                      // for stdout
  std::shared_ptr<const void> owner;                    // of what `output` refers to
  std::vector<std::string> messages;                    // for stderr
  std::vector<std::pair<std::string, Error>> failures;  // of some of the samples in the input
  std::function<Result<>()> finish;  // runs in input order, before anything is printed
};

struct Batch {
  std::function<std::optional<Input>()> next;
  std::function<Result<Outcome>(const std::string& name, const Content& content)> job;
  // What stands on stdout in the place of an input that failed, if anything.
  std::function<std::string(std::string_view name, const Error& error)> placeholder;
};

[[nodiscard]] Status run(const Batch& batch);

// Prints on stdout, and throws if that fails.
void print(std::string_view text);

// Prints `name: message` on stderr.
void tell(std::string_view name, std::string_view message);

// Tells of an input that the command goes on without.
Status leave_out(std::string_view name, const Error& error);

// Tells of an error that ends the command.
[[nodiscard]] Status give_up(std::string_view name, const Error& error);

}  // namespace malrefine::cli
