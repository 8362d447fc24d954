// Matrices in .npy and .dat files say nothing of their rows. The files beside them do.
#pragma once

#include "data/label_table.h"
#include "table/part.h"

namespace malrefine::table {

// Whether a file or an array is called X, X_train or train_X, in either letter case.
[[nodiscard]] bool is_named_x(std::string_view name);

// Whether a .dat file of that size could hold whole vectors of the version.
[[nodiscard]] inline bool has_rows_of(ember::Version version, std::size_t size) {
  return size > 0 && size % (width_of(version) * sizeof(float)) == 0;
}

// y_train.dat for X_train.dat, and y_a.dat for a.dat, in the same folder.
[[nodiscard]] std::string y_name_for(const std::string& path);

// The CSV file with the path, hash, label and damage of each row.
[[nodiscard]] inline std::string index_name_for(const std::string& path) { return path + ".csv"; }

// Training data first, then test data, then the challenge set, as EMBER numbers its rows.
void put_in_subset_order(std::vector<std::string>& names);

// Fills in `about` for a matrix that was read from `part.path`.
[[nodiscard]] Result<> read_beside(Part& part, const LoadOptions& options);

// Empty if the table has none. The bytes of a sample let it be found by any kind of hash.
[[nodiscard]] Result<std::string> label_in(const data::LabelTable& table, const About& row,
                                           Bytes file = {});

// Labels the rows by --labels: by hash or name where they have any, and otherwise in order.
[[nodiscard]] Result<> apply_label_table(std::span<Part> parts, const LoadOptions& options);

[[nodiscard]] std::unexpected<Error> other_count(std::string_view labels, std::size_t count,
                                                 std::size_t rows);

}  // namespace malrefine::table
