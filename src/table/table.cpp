#include "table/table.h"

#include <algorithm>

#include "base/parallel.h"

namespace malrefine::table {

void Rows::append(MatrixView part, std::shared_ptr<const void> owner) {
  ends_.push_back(size() + part.rows);
  parts_.push_back(part);
  owners_.push_back(std::move(owner));
}

void Rows::append(Matrix part) {
  const auto owner = std::make_shared<const Matrix>(std::move(part));
  append(owner->view(), owner);
}

std::span<const float> Rows::operator[](std::size_t row) const {
  const std::size_t part = std::ranges::upper_bound(ends_, row) - ends_.begin();
  return parts_[part][row - (ends_[part] - parts_[part].rows)];
}

Matrix Rows::gather(std::span<const std::size_t> rows) const {
  Matrix gathered(rows.size(), width());
  parallel_each(rows.size(), 4096,
                [&](std::size_t i) { std::ranges::copy((*this)[rows[i]], gathered[i].begin()); });
  return gathered;
}

std::string Table::id_of(std::size_t row) const {
  for (const auto* ids : {&names, &hashes})
    if (!ids->empty() && !(*ids)[row].empty()) return (*ids)[row];
  return std::to_string(row);
}

}  // namespace malrefine::table
