// The groups of junk instructions found so far. Each function has its own, so that functions can be
// proved at the same time.
#pragma once

#include "base/disjoint_sets.h"
#include "prove/proofs.h"

namespace malrefine::prove {

using GroupId = std::uint32_t;  // within a function

class Groups {
 public:
  GroupId add(Kind kind, x86::Locations written = {}, x86::Locations restored = {}) {
    all_.push_back({.written = written, .restored = restored, .kind = kind});
    return merged_.add();
  }

  // Makes `inner` part of `outer`, because one cannot be deleted without the other.
  void merge(GroupId outer, GroupId inner) {
    Finding whole = (*this)[outer];
    whole.written |= (*this)[inner].written;
    whole.restored |= (*this)[inner].restored;
    merged_.join(outer, inner);
    (*this)[outer] = whole;
  }

  [[nodiscard]] Finding& operator[](GroupId group) { return all_[merged_.find(group)]; }
  [[nodiscard]] bool empty() const { return all_.empty(); }

 private:
  std::vector<Finding> all_;
  DisjointSets merged_;
};

class Ledger {
 public:
  explicit Ledger(const x86::Program& program)
      : groups(program.functions.size()),
        fallen_into(program.block_count()),
        owners_(program.instructions.size()) {}

  [[nodiscard]] bool is_removed(x86::InstructionId id) const { return owners_[id] != 0; }
  [[nodiscard]] GroupId group_of(x86::InstructionId id) const { return owners_[id] - 1; }
  void assign(x86::InstructionId id, GroupId group) { owners_[id] = group + 1; }

  // The state of one function.
  struct Checkpoint {
    Groups groups;
    std::vector<std::uint32_t> owners;
    std::vector<bool> fallen_into;
  };
  [[nodiscard]] Checkpoint checkpoint(const x86::Program& program, x86::FunctionId function) const;
  void roll_back(const x86::Program& program, x86::FunctionId function, const Checkpoint& saved);

  std::vector<Groups> groups;  // by function
  Zeroed<bool> fallen_into;    // blocks that control reaches once a removed jump is gone

 private:
  Zeroed<std::uint32_t> owners_;
};

// Turns the groups into findings and roles.
void collect_findings(const x86::Program& program, Ledger& ledger, Proofs& proofs);

}  // namespace malrefine::prove
