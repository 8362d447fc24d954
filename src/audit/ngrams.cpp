#include "audit/ngrams.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "base/lines.h"
#include "base/parallel.h"
#include "base/random.h"

namespace malrefine::audit {
namespace {

using stream::Stream;
using stream::Token;

constexpr std::size_t longest = 3;

// The hash of a run that is one token longer. That of no tokens is 0.
std::uint64_t extended(std::uint64_t hash, Token token) { return scramble(hash + token + 1); }

void each_ngram(std::span<const Token> tokens, const auto& visit) {
  for (std::size_t start = 0; start < tokens.size(); ++start) {
    std::uint64_t hash = 0;
    for (std::size_t n = 1; n <= std::min(longest, tokens.size() - start); ++n) {
      hash = extended(hash, tokens[start + n - 1]);
      if (!visit(hash, tokens.subspan(start, n))) break;
    }
  }
}

}  // namespace

std::vector<std::string> commonest_ngrams(std::span<const Stream> streams,
                                          std::span<const std::size_t> rows) {
  struct Tally {
    std::span<const Token> tokens;
    std::size_t last_row = SIZE_MAX;
    std::int64_t streams = 0;
  };
  std::unordered_map<std::uint64_t, Tally> tallies;
  for (const std::size_t row : rows) {
    each_ngram(streams[row].tokens, [&](std::uint64_t hash, std::span<const Token> tokens) {
      Tally& tally = tallies.try_emplace(hash, tokens).first->second;
      if (std::exchange(tally.last_row, row) != row) ++tally.streams;
      return true;
    });
  }
  // A run is in no fewer streams than a longer one that starts with it, and sorts before that.
  std::vector<std::pair<std::int64_t, std::string>> ranked;
  for (const Tally& tally : tallies | std::views::values) {
    const auto words = tally.tokens | std::views::transform(stream::name_of);
    ranked.emplace_back(-tally.streams,
                        std::string(std::from_range, std::views::join_with(words, ' ')));
  }
  std::ranges::sort(ranked);
  return {std::from_range, ranked | std::views::take(max_ngrams) | std::views::values};
}

table::Table table_of(std::span<const Stream> streams) {
  std::set<std::string> classes;
  for (const Stream& stream : streams)
    if (!stream.label.empty()) classes.insert(stream.label);
  table::Table table{.has_own_names = true, .classes = {classes.begin(), classes.end()}};
  for (const Stream& stream : streams) {
    table.names.push_back(stream.id);
    const auto place =
        std::ranges::lower_bound(table.classes, stream.label) - table.classes.begin();
    table.labels.push_back(stream.label.empty() ? table::unlabelled
                                                : static_cast<std::int32_t>(place));
  }
  return table;
}

void count_ngrams(std::span<const Stream> streams, std::span<const std::string> ngrams,
                  table::Table& table) {
  std::unordered_map<std::uint64_t, std::size_t> columns;
  for (std::size_t column = 0; column < ngrams.size(); ++column) {
    std::uint64_t hash = 0;
    for (std::string_view words = ngrams[column]; !words.empty();)
      hash = extended(hash, stream::token_of(take_word(words)));
    columns[hash] = column;
  }
  Matrix counts(streams.size(), ngrams.size());
  parallel_each(streams.size(), 16, [&](std::size_t row) {
    each_ngram(streams[row].tokens, [&](std::uint64_t hash, std::span<const Token>) {
      const auto found = columns.find(hash);
      if (found != columns.end()) ++counts[row][found->second];
      return found != columns.end();  // else no longer run from here has a column either
    });
  });
  table.columns.assign_range(ngrams);
  table.rows.append(std::move(counts));
}

}  // namespace malrefine::audit
