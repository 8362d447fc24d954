#include "base/progress.h"

#include <unistd.h>

#include <chrono>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <mutex>

#include "base/host.h"

namespace malrefine {

namespace option = indicators::option;
using Clock = std::chrono::steady_clock;

struct Progress::State {
  State(const std::string& task, std::size_t steps)
      : bar(option::PrefixText(task + " "), option::BarWidth(20), option::MaxProgress(steps + 1),
            option::ShowPercentage(true), option::ShowRemainingTime(true),
            option::Stream(std::cerr)) {}

  indicators::ProgressBar bar;
  std::mutex mutex;
  std::size_t done = 0;
  Clock::time_point drawn;
};

Progress::Progress(const std::string& task, std::size_t steps)
    : state_(::isatty(STDERR_FILENO) != 0 ? std::make_unique<State>(task, steps) : nullptr) {}

Progress::~Progress() {
  if (state_) std::cerr << "\r\x1b[K" << std::flush;
}

void Progress::advance(std::size_t steps, const std::string& remark) {
  stop_if_asked();
  if (!state_) return;
  const std::scoped_lock lock(state_->mutex);
  state_->done += steps;
  if (Clock::now() - state_->drawn < std::chrono::milliseconds(100)) return;
  state_->drawn = Clock::now();
  state_->bar.set_option(option::PostfixText(remark));
  state_->bar.set_progress(state_->done);
}

}  // namespace malrefine
