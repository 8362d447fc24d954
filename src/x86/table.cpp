#include "x86/table.h"

#include <utility>

#include "x86/samples.h"

namespace malrefine::x86 {
namespace {

using Kind = Terms::Kind;
using Value = Terms::Value;

constexpr std::uint64_t max_entries = 1 << 14;
constexpr unsigned max_nodes_evaluated = 96;

std::uint64_t low_bits(Samples::Value value, unsigned width) {
  return static_cast<std::uint64_t>(Samples::truncate(value, std::min(width, 64U)));
}

// What is left once extensions to a wider register, and cuts to a narrower one, are set aside.
Value core_of(const Terms& terms, Value term) {
  const auto node = terms.node(term);
  if (node.kind == Kind::sign_extend) return core_of(terms, terms.item(term, 0).term);
  const bool resized = node.kind == Kind::bits && terms.item(term, 0).low == 0 &&
                       terms.item(term, 0).width >= 8 && terms.item(term, 0).width % 8 == 0 &&
                       (node.item_count == 1 ||
                        (node.item_count == 2 && terms.constant_of(terms.item(term, 1).term) == 0));
  return resized ? core_of(terms, terms.item(term, 0).term) : term;
}

class Evaluation {
 public:
  Evaluation(const Image& image, const Terms& terms, const TableIndex& index, Address assumed_base)
      : image_(image), terms_(terms), index_(index), assumed_base_(assumed_base) {}

  // The value of `target` for the `entry`th value of the index.
  std::optional<std::uint64_t> at(Value target, std::uint64_t entry) {
    index_value_ = low_bits(index_.first + entry, index_.width);
    budget_ = max_nodes_evaluated;
    failed_ = false;
    reads.clear();
    const std::uint64_t result = value_of(target);
    return failed_ ? std::nullopt : std::optional(result);
  }

  std::vector<AddressRange> reads;
  Cells missing = 0;
  bool uses_index = false;
  bool reads_writable = false;

 private:
  std::uint64_t unknown(const Terms::Node& node) {
    if (assumed_base_ != 0 && node.width == 32) return assumed_base_;
    missing |= node.inputs;
    failed_ = true;
    return 0;
  }

  std::uint64_t load(Value term) {
    const auto node = terms_.node(term);
    const Value from = terms_.item(term, 0).term;
    const Cells stack = bit(cell::rsp) | bit(cell::rbp);
    const auto is_spill = [&] {
      const auto sum = terms_.node(from);
      return (sum.inputs & ~stack) == 0 && sum.inputs != 0 && sum.item_count <= 1;
    };
    if (is_spill()) return unknown(node);
    const Address address = value_of(from);
    const Bytes bytes = failed_ ? Bytes{} : image_.bytes_at(address);
    const unsigned size = node.width / 8;
    failed_ = size > 8 || bytes.size() < size;
    if (failed_) return 0;
    reads.push_back({address, address + size});
    reads_writable |= image_.section_at(address)->writable;
    if (size == image_.word_size()) return image_.pointer_at(address).value_or(0);
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data(), size);
    return value;
  }

  std::uint64_t value_of(Value term) {
    const auto node = terms_.node(term);
    if (term == index_.term) {
      uses_index = true;
      return index_value_;
    }
    if (budget_ == 0 || node.width > 64) {
      failed_ = true;
      return 0;
    }
    --budget_;
    if (node.kind == Kind::load) return load(term);
    if (node.kind == Kind::unknown || node.kind == Kind::below) return unknown(node);
    Samples::Value result = node.number;
    for (unsigned i = 0, low = 0; i < node.item_count; ++i) {
      const auto item = terms_.item(term, i);
      const std::uint64_t value = value_of(item.term);
      switch (node.kind) {
        case Kind::sum:
          result = Samples::add(result, value, item.factor, node.width);
          break;
        case Kind::bit_xor:
          result ^= value;
          break;
        case Kind::bits:
          result |= Samples::slice(value, item.low, item.width) << low;
          break;
        case Kind::rotate:
          result = i == 0 ? value : Samples::rotate(result, value, node.width);
          break;
        default:
          result = Samples::sign_extend(value, terms_.node(item.term).width, node.width);
      }
      low += item.width;
    }
    return low_bits(result, node.width);
  }

  const Image& image_;
  const Terms& terms_;
  const TableIndex& index_;
  Address assumed_base_;
  std::uint64_t index_value_ = 0;
  unsigned budget_ = 0;
  bool failed_ = false;
};

// Whether a table of unknown length can still be going on with an entry that leads to `target`.
bool is_plausible(const Survey& survey, Address jump, Address target, Position position) {
  if (survey.length(position) == 0 && survey.is_interior(position)) return false;
  const FunctionRange* from = survey.image.function_at(jump);
  return from == nullptr || survey.image.function_at(target) != nullptr;
}

// Equal for targets that are the same function of their index.
std::vector<std::uint64_t> signature_of(const Terms& terms, Value target, const TableIndex& index) {
  std::vector<std::uint64_t> words{index.first, index.count, index.width, index.checked ? 1U : 0U};
  std::vector<Value> pending{target};
  for (unsigned left = max_nodes_evaluated; !pending.empty(); --left) {
    const Value term = pending.back();
    pending.pop_back();
    const auto node = terms.node(term);
    if (term == index.term) {
      words.insert(words.end(), {node.width, node.inputs & (bit(cell::rsp) | bit(cell::rbp))});
    } else if (left == 0 || node.kind == Kind::unknown) {
      words.insert(words.end(), {UINT64_MAX - node.width, node.inputs});
    } else {
      words.insert(words.end(), {(std::uint64_t{node.item_count} << 32) |
                                     (std::to_underlying(node.kind) << 16) | (node.width + 256U),
                                 node.number});
      for (unsigned i = 0; i < node.item_count; ++i) {
        const auto item = terms.item(term, i);
        words.insert(words.end(), {item.factor, (std::uint64_t{item.low} << 8) | item.width});
        pending.push_back(item.term);
      }
    }
    left = std::max(left, 1U);
  }
  return words;
}

TableReading read_table(const Survey& survey, const Terms& terms, Position jump, Value target,
                        const TableIndex& index, Address assumed_base) {
  Evaluation evaluation(survey.image, terms, index, assumed_base);
  Dispatch dispatch{.kind = Dispatch::Kind::table};
  const Address jump_address = survey.space.at(jump).address;
  std::uint64_t entry = 0;
  for (; entry < index.count; ++entry) {
    const auto address = evaluation.at(target, entry);
    const Position position = address ? survey.space.position_of(*address) : none;
    if (!address || position == none || (index.term != 0 && !evaluation.uses_index)) break;
    const bool next_table = entry > 0 && !evaluation.reads.empty() &&
                            survey.is_referenced(evaluation.reads.back().begin);
    if (!index.checked && (next_table || !is_plausible(survey, jump_address, *address, position)))
      break;
    dispatch.targets.push_back(position);
    dispatch.tables.resize(std::max(dispatch.tables.size(), evaluation.reads.size()));
    for (std::size_t i = 0; i < evaluation.reads.size(); ++i) {
      const AddressRange read = evaluation.reads[i];
      AddressRange& table = dispatch.tables[i];
      table = entry == 0
                  ? read
                  : AddressRange{std::min(table.begin, read.begin), std::max(table.end, read.end)};
    }
  }
  TableReading reading{.missing = evaluation.missing, .uses_index = evaluation.uses_index};
  if (entry == 0 || (index.checked && entry < index.count)) return reading;
  dispatch.open_ended = entry < index.count || evaluation.reads_writable;
  sort_unique(dispatch.targets);
  reading.dispatch = std::move(dispatch);
  return reading;
}

}  // namespace

std::optional<TableIndex> bounded_index(Terms& terms, Value carry, bool inclusive) {
  if (terms.node(carry).kind != Kind::below) return std::nullopt;
  Value term = terms.item(carry, 0).term;
  const auto limit = terms.constant_of(terms.item(carry, 1).term);
  if (!limit || *limit >= max_entries || terms.constant_of(term)) return std::nullopt;
  TableIndex index{.count = *limit + (inclusive ? 1 : 0)};
  for (Value outer = 0; outer != term;) {
    outer = term;
    index.width = std::min<unsigned>(index.width, terms.node(term).width);
    term = core_of(terms, term);
    const auto node = terms.node(term);
    if (node.kind == Kind::sum && node.item_count == 1 && terms.item(term, 0).factor == 1) {
      index.first -= node.number;
      index.width = std::min<unsigned>(index.width, node.width);
      term = terms.item(term, 0).term;
    }
  }
  index.term = term;
  return index.count == 0 ? std::nullopt : std::optional(index);
}

std::optional<TableIndex> unchecked_index(Terms& terms, Value target) {
  const auto node = terms.node(target);
  if (node.kind == Kind::constant) return std::nullopt;
  if (node.kind != Kind::load) {
    for (unsigned i = 0; i < node.item_count && i < 2; ++i) {
      const Value part = core_of(terms, terms.item(target, i).term);
      if (terms.node(part).kind != Kind::load) continue;
      if (const auto index = unchecked_index(terms, part)) return index;
    }
    return std::nullopt;
  }
  const Value address = terms.item(target, 0).term;
  if (terms.node(address).kind != Kind::sum) return std::nullopt;
  for (unsigned i = 0; i < terms.node(address).item_count; ++i) {
    const auto item = terms.item(address, i);
    if (item.factor != node.width / 8U || item.factor < 4) continue;
    TableIndex index{.term = item.term, .count = max_entries, .checked = false};
    // A mask bounds the index, although the table may be shorter.
    if (terms.node(item.term).kind == Kind::bits && terms.node(item.term).item_count == 2 &&
        terms.constant_of(terms.item(item.term, 1).term) == 0 &&
        terms.item(item.term, 0).width < 14)
      index.count = std::uint64_t{1} << terms.item(item.term, 0).width;
    return index;
  }
  return std::nullopt;
}

const TableReading& TableReader::read(const Terms& terms, Position jump, Value target,
                                      const TableIndex& index, Address assumed_base) {
  const bool in_range =
      !index.checked && survey_.image.function_at(survey_.space.at(jump).address) != nullptr;
  auto key = signature_of(terms, target, index);
  key.insert(key.end(), {assumed_base, in_range ? 1U : 0U});
  const auto [known, is_new] = readings_.try_emplace(std::move(key));
  if (is_new) known->second = read_table(survey_, terms, jump, target, index, assumed_base);
  return known->second;
}

}  // namespace malrefine::x86
