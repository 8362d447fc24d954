// A fixed-size array that starts as zeros without being written. Its pages are first touched by
// whichever thread fills them, where a vector would touch them all on one thread.
#pragma once

#include <memory>
#include <span>
#include <type_traits>

namespace malrefine {

// Throws std::bad_alloc.
[[nodiscard]] std::shared_ptr<void> allocate_zeros(std::size_t bytes);

template <class T>
  requires std::is_trivially_copyable_v<T>
class Zeroed : public std::span<T> {
 public:
  Zeroed() = default;
  explicit Zeroed(std::size_t size) : memory_(allocate_zeros((size + 1) * sizeof(T))) {
    std::span<T>::operator=({static_cast<T*>(memory_.get()), size});
  }
  Zeroed(Zeroed&&) noexcept = default;
  Zeroed& operator=(Zeroed&&) noexcept = default;

 private:
  std::shared_ptr<void> memory_;
};

}  // namespace malrefine
