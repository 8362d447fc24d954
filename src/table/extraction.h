// Samples and raw records to rows: in parallel, in the order of the inputs, and a few at a time.
#pragma once

#include <functional>

#include "data/source.h"
#include "table/part.h"
#include "table/pieces.h"

namespace malrefine::table {

// The rows of one piece.
struct Batch {
  Place after;
  std::vector<About> about;
  Matrix vectors;                  // either these,
  std::vector<std::string> lines;  // or raw records with their line breaks
  std::vector<data::Problem> problems;
  std::vector<std::string> passed_over;
};

class Extraction {
 public:
  enum class Makes : std::uint8_t { vectors, lines };

  // The arguments must outlive it. Raw records settle the version if the options do not.
  [[nodiscard]] static Result<Extraction> plan(std::span<const Argument> arguments,
                                               LoadOptions options);

  [[nodiscard]] ember::Version version() const {
    return options_.version.value_or(ember::Version::v2);
  }
  [[nodiscard]] ember::Dialect dialect() const {
    return options_.dialect.value_or(ember::Dialect::chars);
  }

  // The paths of the label tables in use.
  [[nodiscard]] std::vector<std::string> label_tables() const;

  void run(Place from, Makes makes, const std::function<void(Batch)>& take) const;

 private:
  std::span<const Argument> arguments_;
  LoadOptions options_;
  std::vector<data::Source> sources_;  // one for each argument
};

// Counts what is worth a remark, and keeps the first of each.
class Remarks {
 public:
  void add_row(const About& row);
  void add_passed_over(const std::string& name);
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  std::size_t damaged_ = 0, passed_over_ = 0, labelled_ = 0, unlabelled_ = 0;
  About first_damaged_, first_unlabelled_;
  std::string first_passed_over_;
};

}  // namespace malrefine::table
