#include "prove/trial.h"

namespace malrefine::prove {
namespace {

using namespace x86;

// An access further from the part of the stack that is in use may be probing for its end.
constexpr std::int64_t max_stack_distance = 1024;
constexpr std::size_t max_joins = 64;
// On one path, after an instruction that stays. In arithmetic code, most trials would go on and on.
constexpr unsigned max_erased_apart = 12;

}  // namespace

template <class Domain>
bool Trial<Domain>::allows_access(Value address, unsigned width, bool is_store) {
  auto& machine = path_.machine;
  const auto offset = domain_.distance(address, machine.stack_before(), machine.word());
  if (!offset || std::abs(*offset) > max_stack_distance) return false;
  const StackFact& base = path_.base;
  if (is_store) {
    // Only slots below the stack pointer can be dead.
    const std::int64_t end = *offset + (width / 8);
    if (end > 0) return false;
    const auto top = static_cast<std::int32_t>(base.exact ? base.height + end : nowhere);
    // At a function's entry, all from the return address up is its caller's.
    if (decides && base.exact && top > 0 && body_.program.image->format != Format::raw)
      return false;
    deletion_.stores_below = std::max(deletion_.stores_below, top);
    return true;
  }
  if (*offset < 0) return machine.stored(address, width).has_value();
  return std::abs(base.height + *offset) <= 2 * max_stack_distance;
}

template <class Domain>
bool Trial<Domain>::erase(InstructionId id, const Form& form) {
  const Function& function = body_.function();
  if (!body_.may_remove(id, form) || deletion_.members.size() == (function.open ? 1 : max_members))
    return false;
  if (path_.is_split && ++path_.erased_since_split > max_erased_apart) return false;
  const bool moves_stack = static_cast<bool>(form.writes & stack_pointer);
  if (moves_stack && function.fixed_frame) return false;
  if (decides && (moves_stack || form.accesses_stack) && !(path_.differs & stack_pointer))
    path_.base = body_.stack_at(path_.at.slot);

  auto& machine = path_.machine;
  bool allowed = true;
  execute(machine, body_.program.at(id), [&](Value address, unsigned width, bool is_store) {
    allowed = allowed && allows_access(address, width, is_store);
  });
  if (!allowed) return false;

  const Locations live = body_.live(body_.remaining(path_.at.slot + 1));
  const Locations written = form.writes & live;
  const std::size_t member = deletion_.members.size();
  Locations changes = member < earlier_.size() ? earlier_[member] : Locations{};
  const Locations in_doubt = written - changes;
  for_each_cell(
      in_doubt & status_flags ? form.written_cells : form.written_cells & ~status_flags.cells(),
      [&](Cell c) {
        if (in_doubt & Locations::of(c)) changes |= machine.changes(c);
      });
  deletion_.changes.push_back(changes);
  path_.differs = (path_.differs - form.writes) | (changes & written);
  deletion_.members.push_back(path_.at);
  deletion_.written |= form.writes;
  deletion_.restored |= written - changes;
  if (moves_stack) {
    deletion_.raises_stack |=
        domain_.distance(machine.get(cell::rsp), machine.stack_before(), machine.word()) > 0;
    if (!(path_.differs & stack_pointer)) machine.drop_slots([](const auto&) { return true; });
  }
  return !(path_.differs & system_flags);
}

// Whether an instruction that stays could tell, without reading rsp, that the stack has grown.
template <class Domain>
bool Trial<Domain>::may_see_moved_stack(const Form& form) {
  if (form.writes & stack_pointer) return true;
  if (!decides) return false;
  const std::int32_t reach = body_.stack_at(path_.at.slot).reach;
  if (reach != nowhere) return reach < path_.base.height;
  // Raw code may start anywhere, so any register may point at the new slots.
  const bool is_raw = body_.program.image->format == Format::raw;
  return form.accesses_other &&
         (body_.frame().floor != nowhere || (is_raw && !path_.machine.slots().empty()));
}

template <class Domain>
bool Trial<Domain>::keep(const Form& form) {
  auto& machine = path_.machine;
  if ((path_.differs & stack_pointer) && may_see_moved_stack(form)) return false;
  deletion_.is_split = path_.is_split = true;
  path_.differs -= form.kills;
  const Cells written = form.written_cells;
  const Cells still_differing = written == 0 ? 0 : written & path_.differs.cells();
  machine.forget(written & ~still_differing);
  for_each_cell(still_differing, [&](Cell c) {
    const auto bits = c < cell::xmm0 ? narrow_bits(form.writes.parts_of(c)) : std::nullopt;
    if (bits) {
      machine.forget_bits(c, bits->low, bits->width);
    } else {
      machine.disconnect(bit(c));
    }
  });
  return true;
}

template <class Domain>
bool Trial<Domain>::arrive(BlockId to) {
  const Block& block = body_.program.blocks[to];
  if (block.function != body_.id) return false;
  const Locations differs = path_.differs & body_.live(body_.begin(to));
  if (!differs) return true;
  if (block.entered || to == deletion_.members.front().block) return false;

  const auto join =
      std::ranges::find(joins_, to, [](const Join& known) { return known.first.at.block; });
  if (join != joins_.end()) {
    ++join->arrivals;
    return !(differs - join->first.differs) &&
           path_.machine.agrees(join->first.machine, join->compared);
  }
  Path& next = waiting_.emplace_back(path_);
  next.at = {to, body_.begin(to)};
  next.differs = differs;
  if (block.predecessors == 1) return true;
  // Paths may differ in anything that the deleted instructions have not touched.
  const Cells compared = next.machine.consulted() | differs.cells();
  next.machine.forget(~compared);
  joins_.push_back({next, compared});
  return joins_.size() <= max_joins;
}

template <class Domain>
bool Trial<Domain>::leave_block() {
  const Program& program = body_.program;
  const Block& block = program.blocks[path_.at.block];
  if (block.leaves) return false;
  deletion_.is_split = true;
  if (block.exit == Block::Exit::call) {
    const Cells touched = program.functions[program.blocks[block.target].function].touches;
    if ((touched & path_.differs.cells()) != 0 || block.next == none) return false;
    path_.machine.forget(touched);
    crosses_call_ = true;
  } else if (block.exit != Block::Exit::flow && block.exit != Block::Exit::table) {
    return false;
  }
  left_block_ = true;
  bool holds = true;
  program.for_each_successor(
      block, [&](BlockId to) { holds = holds && ++steps_ <= max_steps_ && arrive(to); });
  return holds;
}

// Follows the current path to the end of its differences or of its block.
template <class Domain>
bool Trial<Domain>::follow() {
  const Program& program = body_.program;
  Place& at = path_.at;
  const Slot end = body_.end(at.block);
  for (; ++steps_ <= max_steps_; ++at.slot) {
    const Slot from = at.slot;
    at.slot = body_.remaining(from);
    if (path_.differs & stack_pointer) {
      // An unwinder would find the frame at the wrong depth.
      const bool after_description =
          from > body_.begin(at.block) &&
          program.instructions[body_.instruction({at.block, from - 1})].has(Instruction::described);
      if (after_description || body_.follows_description(at.slot)) return false;
    }
    path_.differs &= body_.live(at.slot);
    if (!path_.differs) return true;
    if (body_.needs(at.slot).any_of(path_.differs)) return false;
    deletion_.passed.push_back({at.block, from, at.slot});
    if (at.slot == end) return leave_block();
    const InstructionId id = body_.instruction(at);
    const Form& form = program.form(id);
    if (!(body_.reads(id, form) & path_.differs ? erase(id, form) : keep(form))) return false;
  }
  return false;
}

template <class Domain>
bool Trial<Domain>::run(Place seed, std::size_t max_steps, std::span<const Locations> earlier) {
  earlier_ = earlier;
  steps_ = 0;
  max_steps_ = max_steps;
  domain_.restart();
  waiting_.clear();
  joins_.clear();
  deletion_.members.clear();
  deletion_.changes.clear();
  deletion_.passed.clear();
  deletion_.written = deletion_.restored = {};
  deletion_.stores_below = anywhere;
  deletion_.is_split = deletion_.raises_stack = left_block_ = crosses_call_ = false;
  path_.machine.reset();
  path_.at = seed;
  path_.differs = {};
  path_.is_split = false;
  path_.erased_since_split = 0;

  const InstructionId id = body_.instruction(seed);
  if (!erase(id, body_.program.form(id))) return false;
  for (++path_.at.slot; follow(); waiting_.pop_back()) {
    // A path that does not pass the seed must not reach a deleted instruction.
    // Nor may flags become live across a call, for which the callee has already been solved.
    if (waiting_.empty())
      return !(crosses_call_ && (deletion_.restored & status_flags)) &&
             std::ranges::all_of(joins_, [&](const Join& join) {
               return join.arrivals < UINT8_MAX &&
                      join.arrivals == body_.program.blocks[join.first.at.block].predecessors;
             });
    path_ = waiting_.back();
  }
  return false;
}

template class Trial<Samples>;
template class Trial<Terms>;

}  // namespace malrefine::prove
