// One command, run for Python. The words are those of the command line, so the options have one
// set of defaults and limits, and the work has one implementation.
//
// The work goes to other threads while the calling one waits without the GIL. It wakes to look for
// Ctrl-C and to call the user's functions, which therefore need not be thread-safe.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <vector>

#include "base/host.h"
#include "base/matrix.h"
#include "cli/program.h"

namespace malrefine::python {

namespace nb = nanobind;

// Bytes that are not UTF-8 become surrogates, as in Python's own paths.
[[nodiscard]] nb::str str_of(std::string_view text);

template <class T>
[[nodiscard]] nb::capsule capsule_of(std::unique_ptr<T> owner) {
  return {owner.release(), [](void* held) noexcept { delete static_cast<T*>(held); }};
}

// The array takes over the memory.
template <class Element, class Container>
[[nodiscard]] nb::object array_of(Container values, std::initializer_list<std::size_t> shape = {}) {
  auto owner = std::make_unique<Container>(std::move(values));
  const std::initializer_list<std::size_t> flat{owner->size()};
  void* data = owner->data();
  return nb::ndarray<nb::numpy, Element>(data, shape.size() == 0 ? flat : shape,
                                         capsule_of(std::move(owner)))
      .cast();
}

[[nodiscard]] nb::object array_of(Matrix matrix);

// Strings in Arrow's layout, so that none becomes a Python object before it is wanted.
struct TextColumn {
  std::string bytes;
  std::vector<std::int64_t> offsets{0};

  void add(std::string_view text) {
    bytes += text;
    offsets.push_back(std::ssize(bytes));
  }
  [[nodiscard]] nb::tuple to_python() &&;
};

class Call final : public Host {
 public:
  // What is printed is split into lines of that many fields, with tabs between them.
  Call(const nb::handle& request, std::size_t fields);

  // Raises what Ctrl-C or one of the user's functions raised. Otherwise it gives the report, which
  // says whether the command failed.
  [[nodiscard]] nb::dict run(const std::function<cli::Action(CLI::App&)>& declare);

  // For the threads of the work. Runs `step` on the calling thread, with the GIL.
  void in_python(const std::function<void()>& step);

  [[nodiscard]] std::optional<Content> file(const std::string& path) const override;
  [[nodiscard]] bool wants_to_stop() const override { return is_stopping_; }
  void print(std::string_view text) override;
  void tell(std::string_view name, std::string_view message) override;
  void tell(std::string_view name, const Error& error, bool is_fatal) override;

 private:
  struct Step {
    const std::function<void()>* run = nullptr;
    std::promise<void> done;
  };
  struct Failure {
    std::string name;
    Error error;
    bool is_fatal = false;
  };

  void work(const std::function<cli::Action(CLI::App&)>& declare);
  [[nodiscard]] std::exception_ptr serve();
  [[nodiscard]] nb::dict report();

  std::vector<std::string> words_;
  std::map<std::string, Content> files_;
  std::size_t jobs_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Step> steps_;
  bool is_done_ = false;
  std::atomic<bool> is_stopping_ = false;

  cli::Status status_ = cli::Status::input_failed;
  std::string wrong_usage_;
  std::vector<TextColumn> fields_;
  std::size_t open_field_ = 0;
  std::vector<std::pair<std::string, std::string>> messages_;
  std::vector<Failure> failures_;
};

}  // namespace malrefine::python
