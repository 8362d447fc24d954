#include "x86/gaps.h"

#include <ranges>

#include "base/parallel.h"

namespace malrefine::x86 {
namespace {

constexpr Position gap_chunk_size = 1 << 16;

// Padding ends at code or at a boundary: a `mov edi, edi` after that starts the next function.
Position end_of_padding(const Survey& survey, Gap gap) {
  Position end = gap.begin;
  for (Position at = gap.begin;
       at < gap.end && survey.length(at) == 0 && !survey.has(at, mark::data | mark::data_onward);) {
    const Decoded filler = survey.decode(at);
    if (filler.form == nullptr || !filler.is_filler(survey.image.arch)) break;
    for (unsigned i = 1; i < filler.form->length; ++i)
      if (survey.length(at + i) != 0) return end;
    at += filler.form->length;
    if (at == gap.end || survey.length(at) != 0 || filler.end() % 4 == 0) end = at;
  }
  return end;
}

}  // namespace

std::vector<Gap> find_gaps(const Survey& survey) {
  std::vector<Gap> all;
  for (const auto& region : survey.space.regions()) {
    std::vector<std::vector<Gap>> chunks((region.bytes.size() / gap_chunk_size) + 1);
    parallel_each(chunks.size(), 1, [&](std::size_t i) {
      const auto begin = static_cast<Position>(region.begin + (i * gap_chunk_size));
      const Position end = std::min(begin + gap_chunk_size, region.end());
      Position covered = begin;
      for (Position at = begin - CodeSpace::margin; at < end; ++at) {
        const unsigned length = survey.spans[at] & Survey::length_bits;
        // Written so that the only branch is the rare one.
        const Position start = at & -static_cast<Position>(length != 0);
        if (start > covered) chunks[i].push_back({covered, at});
        covered = std::max(covered, start + length);
      }
      if (covered < end) chunks[i].push_back({covered, end});
    });
    for (const Gap gap : chunks | std::views::join) {
      if (!all.empty() && all.back().end == gap.begin) {
        all.back().end = gap.end;
      } else {
        all.push_back(gap);
      }
    }
  }
  return all;
}

Position next_guess(const Survey& survey, Gap gap) {
  Position at = gap.begin;
  while (at < gap.end) {
    const std::byte first = survey.space.bytes_at(at).front();
    if (survey.length(at) != 0) {
      at += survey.length(at);
    } else if (first == std::byte{0xcc} || first == std::byte{0} || survey.has(at, mark::data) ||
               survey.is_interior(at)) {
      ++at;
    } else if (const Position end = end_of_padding(survey, {at, gap.end}); end > at) {
      survey.set(at, mark::leader);
      survey.set(end, mark::leader);
      for (; at < end; at += survey.length(at))
        survey.add_span(at, survey.decode(at).form->length | Survey::padding);
    } else {
      return at;
    }
  }
  return gap.end;
}

}  // namespace malrefine::x86
