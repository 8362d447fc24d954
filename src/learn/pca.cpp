#include "learn/pca.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "learn/bands.h"
#include "learn/pca_eigen.h"

namespace malrefine::learn {
namespace {

// The covariance matrix of the widest table takes 2 GB.
constexpr std::size_t max_width = 1 << 14, max_components = 256;

// So many rows are summed in single precision, and those sums in double.
constexpr std::size_t chunk_rows = 1024, covariance_tile = 192;

std::vector<float> mean_of(MatrixView rows) {
  std::vector<double> sums(rows.width);
  parallel_bands(rows.width, 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = 0; row < rows.rows; ++row)
      for (std::size_t column = begin; column < end; ++column) sums[column] += rows[row][column];
  });
  for (double& sum : sums) sum /= static_cast<double>(rows.rows);
  return {sums.begin(), sums.end()};
}

// The rows less the mean, in the first rows of `out`.
MatrixView centre(MatrixView rows, std::span<const float> mean, Matrix& out) {
  for (std::size_t row = 0; row < rows.rows; ++row)
    std::ranges::transform(rows[row], mean, out[row].begin(), std::minus());
  return out.view().between(0, rows.rows);
}

void add_products(const Factor& columns, std::span<double> sums) {
  const std::size_t width = columns.lines(),
                    tiles = (width + covariance_tile - 1) / covariance_tile;
  parallel_each(tiles * tiles, 1, [&](std::size_t index) {
    const std::size_t top = index / tiles * covariance_tile, left = index % tiles * covariance_tile;
    if (left > top) return;
    const std::size_t height = std::min(covariance_tile, width - top),
                      length = std::min(covariance_tile, width - left);
    std::array<float, covariance_tile * covariance_tile> products;
    multiply(columns.part(top, height), columns.part(left, length), products);
    for (std::size_t i = 0; i < height; ++i)
      for (std::size_t j = 0; j < length; ++j)
        sums[((top + i) * width) + left + j] += products[(i * length) + j];
  });
}

// The sums of the products of the centred columns, up to the diagonal in each row.
std::vector<double> scatter_of(MatrixView rows, std::span<const float> mean) {
  std::vector<double> sums(rows.width * rows.width);
  Factor columns;
  for (std::size_t first = 0; first < rows.rows; first += chunk_rows) {
    const MatrixView chunk = rows.between(first, std::min(first + chunk_rows, rows.rows));
    if (columns.depth() != chunk.rows) columns = Factor(rows.width, chunk.rows);
    parallel_bands(chunk.rows, Factor::group, [&](std::size_t begin, std::size_t end) {
      Matrix centred(end - begin, rows.width);
      columns.set_columns(centre(chunk.between(begin, end), mean, centred), 0, begin);
    });
    add_products(columns, sums);
  }
  return sums;
}

// The first entry that is as large as any, but for rounding, is to be positive.
void write_component(std::span<const double> vector, std::span<float> out) {
  const auto size = [](double value) { return std::abs(value); };
  const double largest = size(std::ranges::max(vector, {}, size));
  const double leading =
      *std::ranges::find_if(vector, [&](double value) { return size(value) >= largest - 1e-6; });
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = static_cast<float>(leading < 0 ? -vector[i] : vector[i]);
}

}  // namespace

Result<model::ModelFile> fit_pca(MatrixView scaled, std::size_t components) {
  const std::size_t width = scaled.width;
  if (scaled.rows == 0 || width == 0 || width > max_width || components == 0 ||
      components > max_components) {
    return fail(std::format("PCA cannot take {} components from {} rows of {} columns", components,
                            scaled.rows, width),
                std::format("give it some rows of 1 to {} columns, and ask for 1 to {} components",
                            max_width, max_components));
  }
  std::vector<float> mean = mean_of(scaled);
  const std::vector<double> scatter = scatter_of(scaled, mean);
  double total = 0;
  for (std::size_t column = 0; column < width; ++column) {
    total += scatter[column * (width + 1)];
    if (!(total < 1e37)) {
      return fail(std::format("column {} holds a value that is too large for PCA", column + 1),
                  "standardise the columns first");
    }
  }

  Matrix axes(components, width);
  std::vector<float> variances(components), shares(components);
  const auto degrees = static_cast<double>(std::max<std::size_t>(scaled.rows - 1, 1));
  const std::vector<Eigenpair> pairs = leading_eigenpairs(scatter, width, components);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    write_component(pairs[i].vector, axes[i]);
    variances[i] = static_cast<float>(pairs[i].value / degrees);
    shares[i] = static_cast<float>(pairs[i].value / total);
  }

  const auto count = std::ssize(variances), length = std::ssize(mean);
  model::ModelFile file{.settings = {{"kind", "pca"}}};
  file.set("width", static_cast<double>(width));
  file.set("components", static_cast<double>(components));
  file.tensors = {{"mean", {{length}, std::move(mean)}},
                  {"components", {{count, length}, std::move(axes.values)}},
                  {"variance", {{count}, std::move(variances)}},
                  {"share", {{count}, std::move(shares)}}};
  return file;
}

Result<Pca> Pca::load(const model::ModelFile& file) {
  model::Reader reader(file);
  reader.require(file.kind() == "pca", "kind");
  const std::int64_t width = reader.integer("width", 1, max_width);
  const std::int64_t count = reader.integer("components", 1, max_components);
  const auto axes = reader.tensor("components", {count, width});
  Pca pca;
  pca.mean_.assign_range(reader.tensor("mean", {width}));
  pca.variances_.assign_range(reader.tensor("variance", {count}));
  pca.shares_.assign_range(reader.tensor("share", {count}));
  // So that no projection overflows.
  reader.require(std::ranges::all_of(axes, [](float value) { return std::abs(value) <= 1; }),
                 "components");
  reader.require(std::ranges::all_of(pca.mean_, [](float value) { return std::abs(value) < 1e30; }),
                 "mean");
  if (const auto read = reader.finish(); !read) return fail(read);
  pca.components_ = Factor::of_rows({axes.data(), pca.shares_.size(), pca.mean_.size()});
  return pca;
}

Matrix Pca::project(MatrixView scaled) const {
  Matrix out(scaled.rows, components()), centred(Factor::group, width());
  Factor packed(Factor::group, width());
  for (std::size_t first = 0; first < scaled.rows; first += Factor::group) {
    const MatrixView part = scaled.between(first, std::min(first + Factor::group, scaled.rows));
    packed.set_rows(centre(part, mean_, centred));
    multiply(packed.part(0, part.rows), components_,
             std::span(out.values).subspan(first * out.width));
  }
  return out;
}

}  // namespace malrefine::learn
