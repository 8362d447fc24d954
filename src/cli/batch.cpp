#include "cli/batch.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <cstdio>
#include <print>
#include <system_error>

#include "base/host.h"
#include "base/parallel.h"
#include "base/text.h"

namespace malrefine::cli {
namespace {

// A document with more parts is rendered while it is written, so that it is never all in memory.
constexpr std::size_t max_parts_held = 8;

struct Item {
  Input input;
  Result<Outcome> outcome;
  std::vector<std::string> parts;
};

void check_stdout(bool succeeded) {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void flush() {
  if (current_host() == nullptr) check_stdout(std::fflush(stdout) == 0);
}

void tell_error(std::string_view name, const Error& error, bool is_fatal) {
  if (Host* host = current_host()) return host->tell(name, error, is_fatal);
  tell(name, error.message());
}

void write(std::string_view text) {
  if (Host* host = current_host()) return host->print(text);
  check_stdout(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

// Makes each item in parallel, and uses the items in order.
template <class T, class Made>
void in_order(const auto& next, const auto& make, const auto& use) {
  const auto threads = static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
  const auto read = [&](tbb::flow_control& flow) {
    stop_if_asked();
    std::optional<T> item = next();
    if (!item) flow.stop();
    return std::move(item).value_or(T{});
  };
  // Isolated, or a thread that waits inside one item would start on another.
  const auto isolated = [](const auto& step) {
    return [&step](auto item) {
      return tbb::this_task_arena::isolate([&] { return step(std::move(item)); });
    };
  };
  tbb::parallel_pipeline(
      (3 * threads) - 2,
      tbb::make_filter<void, T>(tbb::filter_mode::serial_in_order, read) &
          tbb::make_filter<T, Made>(tbb::filter_mode::parallel, isolated(make)) &
          tbb::make_filter<Made, void>(tbb::filter_mode::serial_in_order, isolated(use)));
}

void write(const Document& document) {
  std::size_t part = 0;
  const auto next = [&] { return part < document.parts ? std::optional(part++) : std::nullopt; };
  in_order<std::size_t, std::string>(next, document.render,
                                     [](const std::string& text) { write(text); });
}

Item process(const Batch& batch, Input input) try {
  Item item{.input = {input.name}};
  item.outcome = input.content.and_then(
      [&](const Content& content) { return batch.job(input.name, content); });
  if (!item.outcome || item.outcome->output.parts > max_parts_held) return item;
  const Document output = std::exchange(item.outcome->output, {});
  item.parts.resize(output.parts);
  parallel_each(output.parts, 1, [&](std::size_t part) { item.parts[part] = output.render(part); });
  item.outcome->owner.reset();
  return item;
} catch (const std::bad_alloc&) {
  return {
      {input.name},
      fail("there is not enough memory for it", "try again with --jobs 1, or with more memory")};
}

// Returns whether the input succeeded.
bool deliver(const Batch& batch, Item item) {
  const std::string& name = item.input.name;
  if (item.outcome && item.outcome->finish)
    if (const auto finished = item.outcome->finish(); !finished)
      item.outcome = std::unexpected(finished.error());
  if (!item.outcome) {
    if (batch.placeholder) write(batch.placeholder(name, item.outcome.error()));
    leave_out(name, item.outcome.error());
    return false;
  }
  for (const std::string& part : item.parts) write(part);
  if (item.outcome->output.parts != 0) write(item.outcome->output);
  for (const std::string& message : item.outcome->messages) tell(name, message);
  for (const auto& [id, error] : item.outcome->failures) leave_out(id, error);
  return item.outcome->failures.empty();
}

}  // namespace

Status run(const Batch& batch) {
  bool all_succeeded = true;
  in_order<Input, Item>(
      batch.next, [&](Input input) { return process(batch, std::move(input)); },
      [&](Item item) { all_succeeded &= deliver(batch, std::move(item)); });
  flush();
  return all_succeeded ? Status::done : Status::input_failed;
}

void print(std::string_view text) {
  write(text);
  flush();
}

void tell(std::string_view name, std::string_view message) {
  if (Host* host = current_host()) return host->tell(name, message);
  std::fflush(stdout);
  std::println(stderr, "{}: {}", printable(name), message);
}

Status leave_out(std::string_view name, const Error& error) {
  tell_error(name, error, false);
  return Status::input_failed;
}

Status give_up(std::string_view name, const Error& error) {
  tell_error(name, error, true);
  return Status::input_failed;
}

}  // namespace malrefine::cli
