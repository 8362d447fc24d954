#include "table/distinct.h"

#include <unordered_map>

#include "base/parallel.h"
#include "base/sha256.h"

namespace malrefine::table {

std::uint64_t key_of(std::span<const float> row) {
  return std::stoull(sha256(std::as_bytes(row)).substr(0, 16), nullptr, 16);
}

std::vector<std::uint64_t> keys_of(const Rows& rows) {
  std::vector<std::uint64_t> keys(rows.size());
  parallel_each(keys.size(), 1024, [&](std::size_t row) { keys[row] = key_of(rows[row]); });
  return keys;
}

std::vector<Standing> standings(std::span<const std::uint64_t> keys,
                                std::span<const std::int32_t> labels) {
  struct Group {
    std::size_t first = 0;
    bool agrees = true;
  };
  std::unordered_map<std::uint64_t, Group> groups;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (labels[row] == unlabelled) continue;
    Group& group = groups.try_emplace(keys[row], row).first->second;
    group.agrees &= labels[group.first] == labels[row];
  }
  std::vector<Standing> result(keys.size(), Standing::no_label);
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (labels[row] == unlabelled) continue;
    const auto [first, agrees] = groups.at(keys[row]);
    result[row] = first == row ? Standing::kept : Standing::duplicate;
    if (!agrees) result[row] = Standing::conflict;
  }
  return result;
}

}  // namespace malrefine::table
