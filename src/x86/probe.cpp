#include "x86/probe.h"

#include <unordered_set>

#include "x86/imports.h"

namespace malrefine::x86 {
namespace {

// With fewer instructions than this behind it, running out of budget is no evidence.
constexpr std::size_t convincing_length = 32;
constexpr std::int64_t unknown_height = INT64_MIN;

std::int64_t height_after(const Decoded& instruction, std::int64_t height, Arch arch) {
  const Form& form = *instruction.form;
  if (height == unknown_height || !(form.writes & stack_pointer)) return height;
  const bool by_immediate = form.operands[1].kind == Operand::Kind::immediate;
  if (form.op == Op::push || form.op == Op::push_flags) return height - (form.width / 8);
  if (form.op == Op::pop || form.op == Op::pop_flags) return height + (form.width / 8);
  if (form.op == Op::sub && by_immediate) return height - instruction.immediate();
  if (form.op == Op::add && by_immediate) return height + instruction.immediate();
  const bool calls = form.flow == Flow::call || form.flow == Flow::indirect_call;
  return calls && arch == Arch::x64 ? height : unknown_height;
}

class Probe {
 public:
  Probe(const Survey& survey, std::size_t& budget) : survey_(survey), budget_(budget) {}

  bool run(Position start) {
    if (survey_.is_interior(start)) return false;
    for (pending_.emplace_back(start, 0); !pending_.empty();) {
      const auto [at, height] = pending_.back();
      pending_.pop_back();
      if (!seen_.insert(at).second) continue;
      if (!check_run(at, height, at == start)) return false;
      if (budget_ == 0) return length_ >= convincing_length;
    }
    return ends_;
  }

 private:
  [[nodiscard]] bool fits(Position at, const Form& form) const {
    for (unsigned i = 0; i < form.length; ++i)
      if (survey_.length(at + i) != 0 || survey_.has(at + i, mark::data | mark::data_onward))
        return false;
    return true;
  }

  // Checks as far as the next jump or call.
  bool check_run(Position at, std::int64_t height, bool is_first) {
    for (; budget_ > 0; --budget_, ++length_, is_first = false) {
      if (survey_.length(at) != 0) return ends_ = true;
      const Decoded instruction = survey_.decode(at);
      if (instruction.form == nullptr || instruction.form->unusual || !fits(at, *instruction.form))
        return false;
      const Form& form = *instruction.form;
      if (form.flow == Flow::ret && height != unknown_height && height != 0) return false;
      if (form.flow == Flow::stop && is_first) return false;
      height = height_after(instruction, height, survey_.image.arch);
      at += form.length;
      if (form.flow != Flow::next) return check_transfer(instruction, at, height);
    }
    return true;
  }

  bool check_transfer(const Decoded& instruction, Position next, std::int64_t height) {
    const Form& form = *instruction.form;
    const bool calls = form.flow == Flow::call || form.flow == Flow::indirect_call;
    --budget_;
    if (form.has_target()) {
      const Position target = survey_.space.position_of(instruction.target());
      if (target == none) {
        // Bare code may be a piece of something larger.
        if (survey_.image.format != Format::raw || !calls) return false;
      } else if (survey_.length(target) == 0 && survey_.is_interior(target)) {
        return false;
      } else if (!calls) {
        pending_.emplace_back(target, height);
      }
    }
    const Import* import = calls ? import_reached(survey_, instruction) : nullptr;
    const bool falls_through =
        form.falls_through() && (import == nullptr || !never_returns(*import));
    if (falls_through) pending_.emplace_back(next, calls && pads(next) ? unknown_height : height);
    ends_ |= !falls_through && !form.has_target();
    ends_ |= import != nullptr && !falls_through;
    return true;
  }

  // After a call that never returns come padding and another function, with a stack of its own.
  [[nodiscard]] bool pads(Position at) const {
    const Decoded next = survey_.decode(at);
    return survey_.space.at(at).address % 16 == 0 ||
           (next.form != nullptr && next.is_filler(survey_.image.arch));
  }

  const Survey& survey_;
  std::size_t& budget_;
  std::vector<std::pair<Position, std::int64_t>> pending_;
  std::unordered_set<Position> seen_;
  std::size_t length_ = 0;
  bool ends_ = false;
};

}  // namespace

bool is_well_formed(const Survey& survey, Position start, std::size_t& budget) {
  return Probe(survey, budget).run(start);
}

bool follows_boundary(const Survey& survey, Position start) {
  const Decoded here = survey.space.at(start);
  const Position room = start - survey.space.region_at(start).begin;
  if (room == 0 || here.address % 16 == 0) return true;
  for (Position back = 1; back <= std::min<Position>(room, 15); ++back) {
    const Decoded before = survey.decode(start - back);
    if (before.form == nullptr || before.form->length != back) continue;
    if (!before.form->falls_through() || before.form->flow == Flow::call ||
        before.is_filler(survey.image.arch))
      return true;
  }
  return false;
}

}  // namespace malrefine::x86
