#include "base/zeroed.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace malrefine {

std::shared_ptr<void> allocate_zeros(std::size_t bytes) {
  // Large arrays ask for huge pages, which spare most faults.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (bytes < huge_page) {
    void* memory = std::calloc(bytes, 1);
    if (memory == nullptr) throw std::bad_alloc();
    return {memory, std::free};
  }
  const std::size_t mapped = ((bytes / huge_page) + 2) * huge_page;
  void* const start =
      ::mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  ::madvise(start, mapped, MADV_HUGEPAGE);
  void* aligned = start;
  std::size_t room = mapped;
  return {std::align(huge_page, bytes, aligned, room),
          [start, mapped](void*) { ::munmap(start, mapped); }};
}

}  // namespace malrefine
