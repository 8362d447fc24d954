#include "x86/discover.h"

#include <ranges>

#include "base/parallel.h"
#include "x86/dispatch.h"
#include "x86/gaps.h"
#include "x86/pointer_use.h"
#include "x86/probe.h"
#include "x86/stored_pointers.h"
#include "x86/trace.h"

namespace malrefine::x86 {
namespace {

constexpr unsigned max_rechecks = 4;
constexpr std::size_t jumps_at_once = 256;
constexpr std::size_t min_probe_budget = 64, max_probe_budget = 4096;

class Discovery {
 public:
  explicit Discovery(Survey& survey)
      : survey_(survey),
        image_(survey.image),
        space_(survey.space),
        tracer_(survey),
        probe_budget_((4 * std::size_t{space_.size()}) + max_probe_budget) {}

  void run() {
    add_declared();
    const auto stored = stored_pointers(image_, space_);
    settle();
    for (const bool guesses : {false, true}) {
      for (const StoredPointer& pointer : stored)
        if (pointer.is_guess == guesses && is_data_pointer(pointer))
          candidates_.push_back(
              {pointer.target, guesses || space_.position_of(pointer.source) != none});
      settle();
    }
    // A table's own cases may lead back to its jump with another index, or another table.
    for (unsigned round = 0; round < max_rechecks && recheck_tables(); ++round) settle();

    guessing_ = true;
    sweep_gaps();
    for (const StoredPointer& pointer : stored)
      if (is_data_pointer(pointer)) mark_taken(pointer.target, !pointer.is_guess);
    for (const Position target : mentioned_) mark_taken(target, true);
    extend_data();
  }

 private:
  struct Candidate {
    Position at = none;
    bool is_guess = false;

    auto operator<=>(const Candidate&) const = default;
  };

  void add_root(Position at, std::uint8_t marks) {
    if (at == none) return;
    survey_.set(at, mark::leader | marks);
    if (survey_.length(at) == 0) roots_.push_back(at);
  }

  void add_declared() {
    for (const auto& region : space_.regions())
      survey_.set(region.begin, mark::leader | mark::entered);
    for (const AddressRange& range : image_.data) survey_.mark_data(range);
    for (std::size_t i = 0; i < image_.functions.size(); ++i) {
      const FunctionRange& range = image_.functions[i];
      const bool goes_on = i + 1 < image_.functions.size() && image_.functions[i + 1].parent != 0 &&
                           image_.functions[i + 1].begin == range.end;
      const Position last = space_.position_of(range.end - 1);
      if (last != none && !goes_on) survey_.add_span(last + 1, Survey::function_end);
    }
    for (const Entry& entry : image_.entries) {
      if (entry.kind == Entry::Kind::pointer) continue;
      std::uint8_t marks = mark::entered | mark::certain;
      const FunctionRange* range =
          entry.kind == Entry::Kind::declared ? image_.function_at(entry.address) : nullptr;
      if (entry.kind != Entry::Kind::label && (range == nullptr || range->parent == 0))
        marks |= mark::function;
      if (entry.kind == Entry::Kind::function) marks |= mark::called;
      add_root(space_.position_of(entry.address), marks);
    }
  }

  // Follows every lead until none is left.
  void settle() {
    while (!roots_.empty() || !jumps_.empty() || !mentions_.empty() || !candidates_.empty()) {
      if (!roots_.empty()) {
        trace();
      } else if (!jumps_.empty()) {
        resolve(std::exchange(jumps_, {}));
      } else if (!mentions_.empty()) {
        follow_mentions();
      } else {
        probe_candidates();
      }
    }
  }

  void trace() {
    Leads leads = tracer_.trace(roots_);
    roots_ = std::move(leads.callees);
    jumps_.append_range(leads.indirect_jumps);
    mentions_.append_range(leads.mentions);
    for (const Position call : leads.system_calls) {
      if (exits(survey_, call)) continue;
      survey_.add_span(call, Survey::continues);
      add_root(call + survey_.length(call), 0);
    }
  }

  // Returns whether anything changed.
  bool resolve(const std::vector<Position>& jumps) {
    bool changed = false;
    for (const auto some : jumps | std::views::chunk(jumps_at_once)) changed |= resolve_some(some);
    return changed;
  }

  // Once the budget is spent, jumps stay unresolved.
  bool resolve_some(std::span<const Position> jumps) {
    std::vector<Dispatch> found(jumps.size());
    parallel_ranges(dispatch_budget_ == 0 ? 0 : jumps.size(), 8,
                    [&](std::size_t begin, std::size_t end) {
                      Terms terms;
                      TableReader tables(survey_);
                      for (std::size_t i = begin; i < end; ++i)
                        found[i] = resolve_dispatch(survey_, terms, tables, jumps[i]);
                    });
    bool changed = false;
    for (std::size_t i = 0; i < jumps.size(); ++i) {
      dispatch_budget_ -= std::min(dispatch_budget_, found[i].cost);
      Dispatch& known = survey_.dispatches[jumps[i]];
      std::vector<Position> added;
      std::ranges::set_difference(found[i].targets, known.targets, std::back_inserter(added));
      for (const Position target : added) {
        tracer_.add_jump(jumps[i], target);
        add_root(target, 0);
      }
      for (const AddressRange& table : found[i].tables) {
        survey_.mark_data(table);
        if (found[i].kind == Dispatch::Kind::table) tables_.emplace(table.end, table.begin);
      }
      changed |= !added.empty();
      found[i].targets = std::move(known.targets);
      const auto middle = found[i].targets.insert_range(found[i].targets.end(), added);
      std::ranges::inplace_merge(found[i].targets, middle);
      known = std::move(found[i]);
    }
    return changed;
  }

  bool recheck_tables() {
    std::vector<Position> jumps;
    for (const auto& [jump, dispatch] : survey_.dispatches)
      if (!dispatch.targets.empty() || dispatch.kind == Dispatch::Kind::unknown)
        jumps.push_back(jump);
    return resolve(jumps);
  }

  void follow_mentions() {
    const std::vector<Mention> mentions = std::exchange(mentions_, {});
    std::vector<PointerUse> uses(mentions.size());
    parallel_each(mentions.size(), 16, [&](std::size_t i) {
      if (!survey_.has(mentions[i].target, mark::data))
        uses[i] = follow_pointer(survey_, mentions[i]);
    });
    for (std::size_t i = 0; i < mentions.size(); ++i) {
      const Mention& mention = mentions[i];
      for (const Position at : uses[i].read) survey_.set(at, mark::data_onward);
      for (const Position at : uses[i].entered) {
        mentioned_.push_back(at);
        if (mention.doubtful) add_root(at, guessing_ ? 0 : mark::certain);
        if (!mention.doubtful) candidates_.push_back({at, false});
      }
      if (mention.doubtful || !uses[i].read.empty()) continue;
      mentioned_.push_back(mention.target);
      const bool is_number =
          !image_.relocatable && survey_.decode(mention.source).form->op != Op::lea;
      candidates_.push_back({mention.target, is_number});
    }
  }

  // Pointers inside instructions are followed from there, and a table's belong to its jump alone.
  [[nodiscard]] bool is_data_pointer(const StoredPointer& pointer) const {
    const Position source = space_.position_of(pointer.source);
    if (source != none && (survey_.length(source) != 0 || survey_.is_interior(source)))
      return false;
    const auto table = tables_.upper_bound(pointer.source);
    return table == tables_.end() || table->second > pointer.source;
  }

  void probe_candidates() {
    std::vector<Candidate> candidates = std::exchange(candidates_, {});
    std::erase_if(candidates, [&](const Candidate& candidate) {
      if (survey_.length(candidate.at) == 0) return survey_.is_interior(candidate.at);
      if (!guessing_ && !candidate.is_guess && survey_.has(candidate.at, mark::leader))
        survey_.set(candidate.at, mark::certain);
      return true;
    });
    std::ranges::sort(candidates);
    candidates.erase(std::ranges::unique(candidates, {}, &Candidate::at).begin(), candidates.end());
    if (candidates.empty()) return;
    const std::size_t share =
        std::clamp(probe_budget_ / 2 / candidates.size(), min_probe_budget, max_probe_budget);
    std::vector<std::uint8_t> accepted(candidates.size());
    std::atomic<std::size_t> spent = 0;
    parallel_each(candidates.size(), 16, [&](std::size_t i) {
      const Candidate& candidate = candidates[i];
      if (candidate.is_guess && !follows_boundary(survey_, candidate.at)) return;
      std::size_t budget = share;
      accepted[i] = is_well_formed(survey_, candidate.at, budget) ? 1 : 0;
      spent += share - budget;
    });
    probe_budget_ -= std::min<std::size_t>(probe_budget_, spent);
    for (std::size_t i = 0; i < candidates.size(); ++i)
      if (accepted[i] != 0) add_pointed_code(candidates[i].at);
  }

  void add_pointed_code(Position at) {
    const bool is_label = image_.function_at(space_.at(at).address) != nullptr;
    add_root(at, mark::entered | (guessing_ ? 0 : mark::certain) | (is_label ? 0 : mark::function));
  }

  void sweep_gaps() {
    for (const Gap gap : find_gaps(survey_)) {
      for (Position at = gap.begin; at < gap.end;) {
        at = next_guess(survey_, {at, gap.end});
        if (at == gap.end) break;
        std::size_t budget = std::clamp(probe_budget_, min_probe_budget, max_probe_budget);
        const std::size_t granted = budget;
        if (is_well_formed(survey_, at, budget)) {
          add_pointed_code(at);
          settle();
        } else {
          // Try again where a function could start.
          const Position aligned = at + 16 - static_cast<Position>(space_.at(at).address % 16);
          ++at;
          while (at < aligned && survey_.length(at) == 0) ++at;
        }
        probe_budget_ -= std::min(probe_budget_, granted - budget);
      }
    }
  }

  void mark_taken(Position at, bool is_address) const {
    if (survey_.length(at) != 0) {
      survey_.set(at, mark::leader | mark::entered | mark::taken);
    } else if (is_address && survey_.is_interior(at)) {
      survey_.set(at, mark::data);
    }
  }

  // Data of unknown length reaches as far as the next function.
  void extend_data() const {
    const auto starts = [](std::uint8_t marks) { return marks >= mark::data_onward; };
    const auto& marks = survey_.marks;
    for (auto at = marks.begin(); (at = std::find_if(at, marks.end(), starts)) != marks.end();) {
      do {
        *at++ |= mark::data;
      } while (at != marks.end() && (*at & mark::function) == 0);
    }
  }

  Survey& survey_;
  const Image& image_;
  const CodeSpace& space_;
  Tracer tracer_;
  std::size_t probe_budget_;  // instructions, so that probing stays linear in the size of the code
  std::size_t dispatch_budget_ = (16 * std::size_t{space_.size()}) + (1 << 22);  // likewise
  bool guessing_ = false;
  std::vector<Position> roots_, jumps_, mentioned_;
  std::vector<Mention> mentions_;
  std::vector<Candidate> candidates_;
  std::map<Address, Address> tables_;  // from the end of each jump table to its start
};

}  // namespace

void discover(Survey& survey) { Discovery(survey).run(); }

}  // namespace malrefine::x86
