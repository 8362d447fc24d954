// A fixed-size array that starts as zeros without being written. Its pages are first touched by
// whichever thread fills them, where a vector would touch them all on one thread.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <type_traits>

namespace malrefine {

template <class T>
  requires std::is_trivially_copyable_v<T>
class Zeroed : public std::span<T> {
 public:
  Zeroed() = default;
  explicit Zeroed(std::size_t size) : memory_(std::calloc(size + 1, sizeof(T)), std::free) {
    if (!memory_) throw std::bad_alloc();
    std::span<T>::operator=({static_cast<T*>(memory_.get()), size});
  }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
};

}  // namespace malrefine
