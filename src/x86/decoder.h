// Decoding at the speed of a table look-up.
//
// A program uses few distinct forms: a million instructions share some twenty thousand. So Zydis
// describes each form once, and a trie over the bytes that determine a form finds it again.
// Threads share the trie; reading takes no lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "x86/form.h"

namespace malrefine::x86 {

using FormId = std::uint32_t;  // 0 is no instruction

class Decoder {
 public:
  // Far more than any real program has. Past it, `decode` fails and `exhausted` says why.
  static constexpr FormId max_forms = 1U << 20;

  explicit Decoder(Arch arch);

  [[nodiscard]] FormId decode(Bytes bytes) {
    std::uint32_t entry = 0;
    for (const std::byte byte : bytes) {
      entry = slot(entry, byte).load(std::memory_order_acquire);
      if (entry == 0) return learn(bytes);
      if ((entry & leaf) != 0) return checked(entry, bytes);
    }
    return 0;
  }

  [[nodiscard]] const Form& form(FormId id) const { return forms_[id / page][id % page]; }
  [[nodiscard]] bool exhausted() const { return exhausted_; }

 private:
  using Node = std::array<std::atomic<std::uint32_t>, 256>;
  // A leaf holds enough of its form to finish decoding without looking at it.
  static constexpr std::uint32_t leaf = 1U << 31, plain_call = 1U << 30, length_shift = 24;
  static constexpr std::uint32_t page = 64;
  static constexpr std::uint32_t max_nodes = 1U << 18;
  static constexpr FormId push_address = 1;

  [[nodiscard]] std::atomic<std::uint32_t>& slot(std::uint32_t node, std::byte byte) {
    return nodes_[node / page][node % page][std::to_integer<unsigned>(byte)];
  }

  [[nodiscard]] static FormId checked(std::uint32_t entry, Bytes bytes) {
    if (((entry >> length_shift) & longest_instruction) > bytes.size()) return 0;
    const bool calls_next = (entry & plain_call) != 0 && read_le<std::uint32_t>(bytes, 1) == 0;
    return calls_next ? push_address : entry % max_forms;
  }

  FormId learn(Bytes bytes);
  FormId add(const Form& form);
  std::uint32_t add_node();

  Arch arch_;
  // Paged, so that an element never moves.
  std::vector<std::unique_ptr<Form[]>> forms_;
  std::vector<std::unique_ptr<Node[]>> nodes_;
  std::mutex mutex_;
  FormId form_count_ = 0;
  std::uint32_t node_count_ = 0;
  bool exhausted_ = false;
};

}  // namespace malrefine::x86
