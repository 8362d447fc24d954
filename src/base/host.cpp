#include "base/host.h"

#include <malloc.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include <algorithm>
#include <mutex>

namespace malrefine {
namespace {

thread_local Host* host_of_thread = nullptr;

class HostOfArena final : public tbb::task_scheduler_observer {
 public:
  HostOfArena(tbb::task_arena& arena, Host* host) : task_scheduler_observer(arena), host_(host) {
    observe(true);
  }
  ~HostOfArena() override { observe(false); }

  void on_scheduler_entry(bool) override { host_of_thread = host_; }
  void on_scheduler_exit(bool) override { host_of_thread = nullptr; }

 private:
  Host* host_;
};

// Each change to the address space stalls every thread, so the heap moves in large steps.
void tune_heap() {
  ::mallopt(M_TOP_PAD, 16 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace

Host* current_host() { return host_of_thread; }

void run_on_threads(std::size_t jobs, Host* host, const std::function<void()>& work) {
  static std::once_flag tuned;
  std::call_once(tuned, tune_heap);
  tbb::task_arena arena(
      static_cast<int>(std::min<std::size_t>(jobs, tbb::info::default_concurrency())));
  const HostOfArena observer(arena, host);
  arena.execute(work);
}

void stop_if_asked() {
  if (host_of_thread != nullptr && host_of_thread->wants_to_stop()) throw Stopped();
}

}  // namespace malrefine
