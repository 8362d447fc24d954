// Jumps that reach the same real instruction whether they are taken or not.
#pragma once

#include "prove/body.h"

namespace malrefine::prove {

// Returns whether it removed any.
bool remove_detours(Body& body);

// The blocks of a function in address order, but starting at its entry. Code that was put out of
// line is then met after the jump that leads to it, wherever it lies.
template <class Visit>
void for_each_from_entry(const x86::Program& program, x86::FunctionId function, Visit visit) {
  const auto blocks = program.blocks_of(function);
  const auto entry = std::ranges::find_if(
      blocks, [&](x86::BlockId id) { return program.blocks[id].starts_function; });
  std::for_each(entry, blocks.end(), visit);
  std::for_each(blocks.begin(), entry, visit);
}

}  // namespace malrefine::prove
