#include "call.h"

#include <CLI/CLI.hpp>
#include <ranges>
#include <system_error>
#include <thread>

namespace malrefine::python {
namespace {

constexpr std::chrono::milliseconds between_looks_for_ctrl_c{50};

std::string string_in(const nb::handle& object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

Content content_in(const nb::handle& object) {
  using Buffer = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  const auto buffer = std::make_shared<const Buffer>(nb::cast<Buffer>(object));
  return {std::as_bytes(std::span(buffer->data(), buffer->size())), buffer};
}

}  // namespace

nb::str str_of(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object array_of(Matrix matrix) {
  return array_of<float>(std::move(matrix.values), {matrix.rows, matrix.width});
}

nb::tuple TextColumn::to_python() && {
  return nb::make_tuple(array_of<std::uint8_t>(std::move(bytes)),
                        array_of<std::int64_t>(std::move(offsets)));
}

Call::Call(const nb::handle& request, std::size_t fields)
    : jobs_(request.attr("jobs").is_none() ? SIZE_MAX
                                           : nb::cast<std::size_t>(request.attr("jobs"))),
      fields_(fields) {
  for (const nb::handle word : nb::cast<nb::list>(request.attr("words")))
    words_.push_back(string_in(word));
  for (const auto [path, buffer] : nb::cast<nb::dict>(request.attr("files")))
    files_[string_in(path)] = content_in(buffer);
}

nb::dict Call::run(const std::function<cli::Action(CLI::App&)>& declare) {
  std::exception_ptr raised, thrown;
  {
    const nb::gil_scoped_release released;
    const std::jthread worker([&] {
      try {
        work(declare);
      } catch (...) {
        thrown = std::current_exception();
      }
      const std::scoped_lock lock(mutex_);
      is_done_ = true;
      changed_.notify_one();
    });
    raised = serve();
  }
  if (raised || thrown) std::rethrow_exception(raised ? raised : thrown);
  return report();
}

void Call::work(const std::function<cli::Action(CLI::App&)>& declare) try {
  CLI::App command;
  const cli::Action action = declare(command);
  std::ranges::reverse(words_);  // as CLI11 wants them
  command.parse(std::move(words_));
  run_on_threads(jobs_, this, [&] { status_ = action(); });
} catch (const CLI::ParseError& error) {
  wrong_usage_ = error.what();
} catch (const std::system_error& error) {
  tell("malrefine", {error.what(), "check that the output and TMPDIR are writable and have room"},
       true);
}

std::exception_ptr Call::serve() {
  std::exception_ptr raised;
  while (true) {
    Step step;
    {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, between_looks_for_ctrl_c,
                        [&] { return is_done_ || !steps_.empty(); });
      if (is_done_) return raised;
      if (!steps_.empty()) {
        step = std::move(steps_.front());
        steps_.pop_front();
      }
    }
    if (!raised) {
      const nb::gil_scoped_acquire acquired;
      try {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (step.run != nullptr) (*step.run)();
      } catch (const std::exception&) {
        raised = std::current_exception();
        is_stopping_ = true;
      }
    }
    step.done.set_value();
  }
}

void Call::in_python(const std::function<void()>& step) {
  std::future<void> done;
  {
    const std::scoped_lock lock(mutex_);
    done = steps_.emplace_back(&step).done.get_future();
  }
  changed_.notify_one();
  done.wait();
  if (is_stopping_) throw Stopped();
}

nb::dict Call::report() {
  nb::list fields, messages, failures;
  for (TextColumn& field : fields_) fields.append(std::move(field).to_python());
  for (const auto& [name, text] : messages_)
    messages.append(nb::make_tuple(str_of(name), str_of(text)));
  for (const auto& [name, error, is_fatal] : failures_)
    failures.append(
        nb::make_tuple(str_of(name), str_of(error.cause), str_of(error.remedy), is_fatal));
  nb::dict report;
  report["wrong_usage"] = str_of(wrong_usage_);
  report["gate_failed"] = status_ == cli::Status::gate_failed;
  report["fields"] = fields;
  report["messages"] = messages;
  report["failures"] = failures;
  return report;
}

std::optional<Content> Call::file(const std::string& path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? std::nullopt : std::optional(found->second);
}

// The text may start and end anywhere in a line.
void Call::print(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  while (!text.empty()) {
    const std::size_t end = text.find(open_field_ + 1 == fields_.size() ? '\n' : '\t');
    if (end == std::string_view::npos) {
      fields_[open_field_].bytes += text;
      return;
    }
    fields_[open_field_].add(text.substr(0, end));
    text.remove_prefix(end + 1);
    open_field_ = (open_field_ + 1) % fields_.size();
  }
}

void Call::tell(std::string_view name, std::string_view message) {
  const std::scoped_lock lock(mutex_);
  messages_.emplace_back(name, message);
}

void Call::tell(std::string_view name, const Error& error, bool is_fatal) {
  const std::scoped_lock lock(mutex_);
  failures_.push_back({std::string(name), error, is_fatal});
}

}  // namespace malrefine::python
