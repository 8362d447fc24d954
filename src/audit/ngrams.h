// Opcode streams as feature vectors: how often each of the commonest runs of one to three mnemonics
// occurs. A column's name is its mnemonics, separated by spaces.
#pragma once

#include "stream/stream.h"
#include "table/table.h"

namespace malrefine::audit {

inline constexpr std::size_t max_ngrams = 512;

// Those that the most of these streams have.
[[nodiscard]] std::vector<std::string> commonest_ngrams(std::span<const stream::Stream> streams,
                                                        std::span<const std::size_t> rows);

// With the streams' names and labels, and no rows yet.
[[nodiscard]] table::Table table_of(std::span<const stream::Stream> streams);

void count_ngrams(std::span<const stream::Stream> streams, std::span<const std::string> ngrams,
                  table::Table& table);

}  // namespace malrefine::audit
