#include "x86/dispatch.h"

#include <Zydis/Mnemonic.h>

#include <deque>
#include <ranges>
#include <set>

#include "x86/execute.h"
#include "x86/imports.h"
#include "x86/own_address.h"

namespace malrefine::x86 {
namespace {

using Value = Terms::Value;

constexpr unsigned max_dispatch_steps = 20'000;  // instructions looked at, over all paths
constexpr unsigned max_evaluations = 400;        // runs of a slice
constexpr std::size_t max_slice = 96, max_short_slice = 6;
constexpr unsigned few_jumps = 48, many_jumps = 4096;  // near one place
constexpr unsigned guard_reach = 48;  // how many unrelated instructions may follow a bounds check

// An instruction that bears on the jump.
struct Step {
  Position position = none;
  Cells scrambled = 0;  // if not 0, all that matters is that it overwrites these
  bool is_guard = false, inclusive = false;
};

// What a path, followed backwards from the jump as far as `head`, has shown so far.
struct Path {
  Position head = none;
  std::vector<Step> slice;  // the last to run comes first
  Value target = 0;
  Cells wanted = 0;     // inputs to find the source of
  Cells mentioned = 0;  // all inputs
  unsigned skipped = 0;
  bool bounded = false;
};

// Whether taking a branch, or not, shows that a comparison gave "below" (false) or "at most"
// (true).
std::optional<bool> upper_bound_on(const Form& branch, bool taken) {
  if (branch.mnemonic == (taken ? ZYDIS_MNEMONIC_JBE : ZYDIS_MNEMONIC_JNBE)) return true;
  if (branch.mnemonic == (taken ? ZYDIS_MNEMONIC_JB : ZYDIS_MNEMONIC_JNB)) return false;
  return std::nullopt;
}

class Resolver {
 public:
  Resolver(const Survey& survey, Terms& terms, TableReader& tables, Position jump)
      : survey_(survey),
        terms_(terms),
        tables_(tables),
        jump_(jump),
        machine_(terms, survey.image.arch),
        got_(survey.image.arch == Arch::x86 ? survey.image.global_offset_table : 0) {}

  Dispatch run() {
    Path first{.head = jump_};
    if (!evaluate(first)) paths_.push_back(std::move(first));
    for (; !paths_.empty() && !computed_ && !exhausted(); paths_.pop_front())
      extend(paths_.front());
    // The paths left over are longer ways to the same table, or to the same kind of pointer.
    if (!paths_.empty() && result_.targets.empty()) conclude(paths_.front());

    if (accepted_.size() > 1) sort_unique(result_.targets);
    using enum Dispatch::Kind;
    result_.open_ended |= !paths_.empty();
    result_.kind = computed_                 ? unknown
                   : loaded_                 ? pointer
                   : result_.targets.empty() ? import
                                             : table;
    if (result_.kind == import && !imported_) result_.kind = unknown;
    result_.cost = steps_ + (16 * std::size_t{evaluations_}) + (4 * result_.targets.size());
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool exhausted() const {
    return steps_ > max_dispatch_steps || evaluations_ > max_evaluations;
  }

  const TableReading& read(Value target, const TableIndex& index, Address base = 0) {
    return tables_.read(terms_, jump_, target, index, base);
  }

  bool accept(const TableReading& reading) {
    if (!reading.dispatch) return false;
    if (!accepted_.insert(&reading).second) return true;
    result_.targets.append_range(reading.dispatch->targets);
    result_.tables.append_range(reading.dispatch->tables);
    result_.open_ended |= reading.dispatch->open_ended;
    return true;
  }

  // Runs the slice, and returns the target and the conditions of its guards, nearest first.
  std::pair<Value, std::vector<std::pair<Value, bool>>> run_slice(const Path& path) {
    ++evaluations_;
    terms_.restart(false);
    machine_.reset();
    std::vector<std::pair<Value, bool>> guards;
    for (const Step& step : path.slice | std::views::reverse) {
      if (step.is_guard) {
        guards.emplace(guards.begin(), machine_.get(cell::cf), step.inclusive);
      } else if (step.scrambled != 0) {
        machine_.scramble(step.scrambled);
      } else if (const Decoded instruction = survey_.decode(step.position);
                 finds_got(survey_, instruction)) {
        machine_.set(instruction.form->operands[0].reg, terms_.constant(got_, 32));
      } else {
        execute(machine_, instruction);
      }
    }
    return {destination(machine_, survey_.decode(jump_)), std::move(guards)};
  }

  // Returns whether the path is settled. Otherwise updates what it needs.
  bool evaluate(Path& path, bool last_try = false) {
    const auto [target, guards] = run_slice(path);
    const auto node = terms_.node(target);
    path.target = target;
    path.mentioned = path.wanted = node.inputs;
    path.bounded = false;
    if (node.kind == Terms::Kind::load) {
      // A variable may hold any pointer, whatever the file starts it with.
      if (const auto slot = terms_.constant_of(terms_.item(target, 0).term)) {
        if (survey_.image.import_at(*slot) != nullptr) return imported_ = true;
        accept(read(target, {}));
        return loaded_ = true;
      }
    }
    if (node.inputs == 0 && terms_.constant_of(target)) {
      // Not a compiler's jump, and other ways to it may still come to light.
      result_.open_ended = true;
      if (!accept(read(target, {}))) loaded_ = true;
      return true;
    }
    for (const auto& [carry, inclusive] : guards) {
      path.mentioned |= terms_.node(carry).inputs;
      const auto index = bounded_index(terms_, carry, inclusive);
      if (!index || !read(target, *index).uses_index) {
        if (path.skipped < guard_reach) path.wanted |= terms_.node(carry).inputs;
        continue;
      }
      const TableReading& reading = read(target, *index);
      const Cells missing = reading.missing;
      if (accept(reading)) return true;
      // 32-bit position-independent tables are relative to the GOT, wherever the code keeps that.
      if (got_ != 0 && accept(read(target, *index, got_))) return true;
      path.bounded = missing != 0;
      if (path.bounded) path.wanted = missing;
      break;
    }
    if (path.bounded || (!last_try && path.skipped < guard_reach && path.wanted != 0)) return false;

    const auto index = unchecked_index(terms_, target);
    if (!index) return false;
    const TableReading& reading = read(target, *index);
    path.wanted = reading.missing;
    return accept(reading) ||
           (got_ != 0 && node.kind == Terms::Kind::sum && accept(read(target, *index, got_)));
  }

  // Nothing more can be learnt on this path.
  void conclude(Path& path) {
    if (evaluate(path, true)) return;
    const auto node = terms_.node(path.target);
    const bool is_pointer = node.kind == Terms::Kind::load ||
                            (node.kind == Terms::Kind::unknown && !made_by_arithmetic(path, node));
    // An index that is worked out at length, such as a remainder, is plainer nearer to the jump.
    const bool may_be_table = node.kind == Terms::Kind::sum ||
                              (node.kind == Terms::Kind::load &&
                               terms_.node(terms_.item(path.target, 0).term).item_count > 1);
    for (std::size_t size = 0; may_be_table && size < std::min(path.slice.size(), max_short_slice);
         ++size) {
      Path shorter{
          .slice = {path.slice.begin(), path.slice.begin() + static_cast<std::ptrdiff_t>(size)}};
      if (evaluate(shorter, true)) return;
    }
    (is_pointer ? loaded_ : computed_) = true;
  }

  // An unknown is a pointer if it came in, or out of a call, rather than out of an instruction.
  [[nodiscard]] bool made_by_arithmetic(const Path& path, const Terms::Node& node) const {
    return node.inputs == 0 && !path.slice.empty() && path.slice.back().scrambled == 0;
  }

  // Moves the head of the path back to `to`. Returns whether the path is worth going on with.
  bool step_back(Path& path, Position to, bool taken) {
    ++steps_;
    path.head = to;
    const Form& form = *survey_.decode(to).form;
    const bool calls = form.flow == Flow::call || form.flow == Flow::indirect_call;
    // Only a call's result and flags are new: the compiler knows what else survives it.
    const Cells written = calls ? bit(cell::rax) | status_flags.cells() : form.written_cells;
    const bool stores =
        !calls && (form.memory.written || form.op == Op::push || form.op == Op::push_flags ||
                   form.op == Op::push_all || form.op == Op::push_address);
    const bool seeking_guard = !path.bounded && path.skipped < guard_reach;
    const auto inclusive = form.flow == Flow::branch ? upper_bound_on(form, taken) : std::nullopt;
    const bool may_feed = stores && (path.wanted & Terms::memory) != 0 &&
                          (form.pointers & path.wanted) != 0 &&
                          (form.pointers & ~(bit(cell::rsp) | bit(cell::rbp))) == 0 &&
                          (form.op == Op::move || form.accesses_stack);

    if (inclusive && seeking_guard) {
      path.slice.push_back({.position = to, .is_guard = true, .inclusive = *inclusive});
    } else if (((written & path.wanted) != 0 || may_feed) && !calls) {
      path.slice.push_back({.position = to});
    } else if ((written & path.mentioned) != 0) {
      path.slice.push_back({.position = to, .scrambled = written});
    } else if (++path.skipped != guard_reach) {
      return true;
    }
    if (evaluate(path)) return false;
    if (path.slice.size() < max_slice && (path.wanted & ~Terms::memory) != 0) return true;
    if (!path.bounded && path.skipped < guard_reach && path.slice.size() < max_slice &&
        unchecked_index(terms_, path.target))
      return true;
    conclude(path);
    return false;
  }

  void extend(Path& path) {
    while (!exhausted()) {
      const Position head = path.head;
      const Position previous = survey_.previous(head);
      if (survey_.has(head, mark::leader)) {
        if (!seen_.emplace(head, path.target, path.wanted).second) return;
        auto sources = survey_.jumps_to(head, few_jumps);
        if (!sources) {
          // An interpreter's cases all lead to each other. A bounds check would come after that.
          if (evaluate(path, true)) return;
          sources = survey_.jumps_to(head, many_jumps);
        }
        const bool is_entry = survey_.has(head, mark::called);
        const bool is_plain = !path.bounded && path.skipped >= guard_reach &&
                              !unchecked_index(terms_, path.target) &&
                              terms_.node(path.target).kind == Terms::Kind::load;
        if (!sources || is_entry || is_plain) break;
        if (sources->empty() && previous == none) {
          // A landing pad, or code found through a pointer, tells nothing about the jump's table.
          if (survey_.has(head, mark::function) || result_.targets.empty()) break;
          return;
        }
        for (const Position source : *sources) {
          Path branch = path;
          if (step_back(branch, source, true)) paths_.push_back(std::move(branch));
        }
        if (!sources->empty() && previous != none && step_back(path, previous, false))
          paths_.push_back(path);
        if (!sources->empty()) return;
      }
      if (previous == none) break;
      if (!step_back(path, previous, false)) return;
    }
    if (!exhausted() || result_.targets.empty()) conclude(path);
    result_.open_ended |= exhausted();
  }

  const Survey& survey_;
  Terms& terms_;
  TableReader& tables_;
  Position jump_;
  Machine<Terms> machine_;
  Address got_;
  std::deque<Path> paths_;
  std::set<const TableReading*> accepted_;
  std::set<std::tuple<Position, Value, Cells>> seen_;
  unsigned steps_ = 0, evaluations_ = 0;
  Dispatch result_;
  bool imported_ = false, loaded_ = false, computed_ = false;
};

}  // namespace

Dispatch resolve_dispatch(const Survey& survey, Terms& terms, TableReader& tables, Position jump) {
  const Position before = survey.previous(jump);
  const bool alone = before == none || survey.decode(before).form->landing;
  if (alone && import_behind(survey, jump) != nullptr) return {.kind = Dispatch::Kind::import};
  terms.restart();
  return Resolver(survey, terms, tables, jump).run();
}

}  // namespace malrefine::x86
