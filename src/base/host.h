// A program, such as Python, that runs our commands inside its own process. It stands in for the
// terminal, lends files from its memory, and can stop the work.
//
// Each run has threads of its own that know its host, so several runs may go on at once.
#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/inputs.h"

namespace malrefine {

// All methods may be called from any thread of the run.
class Host {
 public:
  virtual ~Host() = default;

  // What is read in place of the file with that path, if anything.
  [[nodiscard]] virtual std::optional<Content> file(const std::string& path) const = 0;
  [[nodiscard]] virtual bool wants_to_stop() const = 0;

  virtual void print(std::string_view text) = 0;
  virtual void tell(std::string_view name, std::string_view message) = 0;
  // A fatal error ends the command. After any other, it goes on without that input.
  virtual void tell(std::string_view name, const Error& error, bool is_fatal) = 0;
};

// Of the run that this thread works for; null in our own programs.
[[nodiscard]] Host* current_host();

// Gives `work` up to `jobs` threads, of which the caller's is one. The host may be null.
void run_on_threads(std::size_t jobs, Host* host, const std::function<void()>& work);

struct Stopped : std::exception {};

// Throws Stopped if the host wants it. Long work calls this often, or else `Progress::advance`.
void stop_if_asked();

}  // namespace malrefine
