// A list of texts in one buffer. A record has hundreds of names, and allocating each would take
// longer than all the rest of turning it into a vector.
#pragma once

#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace malrefine::ember {

class Texts {
 public:
  void push_back(std::string_view text) {
    characters_.append(text);
    ends_.push_back(characters_.size());
  }
  void clear() {
    characters_.clear();
    ends_.clear();
  }

  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] bool empty() const { return ends_.empty(); }
  [[nodiscard]] std::size_t total_length() const { return characters_.size(); }
  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
    return {characters_.data() + begin, ends_[index] - begin};
  }
  [[nodiscard]] auto all() const {
    return std::views::iota(std::size_t{0}, size()) |
           std::views::transform([this](std::size_t index) { return (*this)[index]; });
  }
  [[nodiscard]] bool contains(std::string_view text) const {
    for (std::size_t index = 0; index < size(); ++index)
      if ((*this)[index] == text) return true;
    return false;
  }
  bool operator==(const Texts&) const = default;

 private:
  std::string characters_;
  std::vector<std::size_t> ends_;
};

}  // namespace malrefine::ember
