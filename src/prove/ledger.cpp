#include "prove/ledger.h"

#include <tbb/parallel_sort.h>

#include "base/parallel.h"

namespace malrefine::prove {
namespace {

using namespace x86;

// Calls `visit(block, instruction, group)` for the removed instructions of a function, in order.
template <class Visit>
void for_each_removed(const Program& program, Ledger& ledger, FunctionId function, Visit visit) {
  Groups& groups = ledger.groups[function];
  if (groups.empty()) return;
  for (const BlockId block : program.blocks_of(function))
    for (const InstructionId id : program.ids(block))
      if (ledger.is_removed(id)) visit(program.blocks[block], id, groups[ledger.group_of(id)]);
}

struct Totals {
  std::uint32_t findings = 0, members = 0;
};

}  // namespace

Ledger::Checkpoint Ledger::checkpoint(const Program& program, FunctionId function) const {
  Checkpoint saved{.groups = groups[function]};
  for (const BlockId block : program.blocks_of(function)) {
    saved.fallen_into.push_back(fallen_into[block]);
    for (const InstructionId id : program.ids(block)) saved.owners.push_back(owners_[id]);
  }
  return saved;
}

void Ledger::roll_back(const Program& program, FunctionId function, const Checkpoint& saved) {
  groups[function] = saved.groups;
  auto owner = saved.owners.begin();
  for (const BlockId block : program.blocks_of(function)) {
    fallen_into[block] = saved.fallen_into[program.blocks[block].rank];
    for (const InstructionId id : program.ids(block)) owners_[id] = *owner++;
  }
}

void collect_findings(const Program& program, Ledger& ledger, Proofs& proofs) {
  const std::size_t functions = program.functions.size();
  std::vector<Totals> before(functions + 1);
  parallel_each(functions, 256, [&](std::size_t function) {
    Totals& totals = before[function + 1];
    for_each_removed(program, ledger, function,
                     [&](const Block& block, InstructionId, Finding& group) {
                       group.proved &= block.certain || group.kind == Kind::padding;
                       totals.findings += group.count++ == 0 ? 1 : 0;
                       ++totals.members;
                     });
  });
  for (std::size_t i = 0; i < functions; ++i)
    before[i + 1] = {before[i].findings + before[i + 1].findings,
                     before[i].members + before[i + 1].members};

  proofs.findings.resize(before.back().findings);
  proofs.members.resize(before.back().members);
  parallel_each(functions, 256, [&](std::size_t function) {
    Totals next = before[function];
    for_each_removed(
        program, ledger, function, [&](const Block&, InstructionId id, Finding& group) {
          if (group.count != 0) {  // its first instruction; from here on, `first` counts up
            group.first = std::exchange(next.members, next.members + group.count);
            proofs.findings[next.findings++] = group;
            group.count = 0;
          }
          proofs.members[group.first++] = id;
          proofs.roles[id] = group.kind == Kind::padding ? Role::padding
                             : group.proved              ? Role::junk
                                                         : Role::likely_junk;
        });
    ledger.groups[function] = {};
  });
  tbb::parallel_sort(proofs.findings, [&](const Finding& a, const Finding& b) {
    return proofs.members[a.first] < proofs.members[b.first];
  });
}

}  // namespace malrefine::prove
