#include "metrics/box_count.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <tuple>
#include <utility>

namespace malrefine::metrics {
namespace {

constexpr std::size_t axes = 3, fewest_scales = 4;
constexpr unsigned bits_of_place = 20;  // a float has few more
// A scale is too fine once this share of the points is alone in a box.
constexpr double most_alone = 0.2;
// A scale is too coarse if it has fewer boxes than this power of the finest scale's.
constexpr double coarsest_power = 0.3;

using Position = std::array<double, axes>;
using Cloud = std::vector<Position>;
using Plane = std::pair<std::size_t, std::size_t>;

// The distinct finite points, about their mean. Repeats would pass for a large sample.
Cloud cloud_of(MatrixView points) {
  Cloud cloud;
  for (std::size_t row = 0; row < points.rows; ++row) {
    if (std::ranges::all_of(points[row], [](float x) { return std::isfinite(x); }))
      std::ranges::copy(points[row], cloud.emplace_back().begin());
  }
  std::ranges::sort(cloud);
  cloud.erase(std::ranges::unique(cloud).begin(), cloud.end());
  for (std::size_t axis = 0; axis < axes; ++axis) {
    double sum = 0;
    for (const Position& point : cloud) sum += point[axis];
    for (Position& point : cloud) point[axis] -= sum / static_cast<double>(cloud.size());
  }
  return cloud;
}

struct Range {
  double least = HUGE_VAL, most = -HUGE_VAL;

  void add(double x) {
    least = std::min(least, x);
    most = std::max(most, x);
  }
  [[nodiscard]] double length() const { return most - least; }
};

struct Turn {
  Plane plane;
  double cosine, sine;

  Turn(Plane in, double angle) : plane(in), cosine(std::cos(angle)), sine(std::sin(angle)) {}

  [[nodiscard]] std::pair<double, double> operator()(const Position& point) const {
    const double x = point[plane.first], y = point[plane.second];
    return {(cosine * x) + (sine * y), (cosine * y) - (sine * x)};
  }
};

// A step of Jacobi's method towards the principal axes.
double uncorrelating_angle(const Cloud& cloud, Plane plane) {
  double product = 0, excess = 0;
  for (const Position& point : cloud) {
    const double x = point[plane.first], y = point[plane.second];
    product += x * y;
    excess += (x * x) - (y * y);
  }
  return std::atan2(2 * product, excess) / 2;
}

// The principal axes of a square are any two, so the smallest bounding rectangle is searched for.
double tightest_angle(const Cloud& cloud, Plane plane) {
  constexpr int angles = 45;
  std::pair<double, double> best{INFINITY, 0};  // area, angle
  for (int i = 0; i < angles; ++i) {
    const double angle = std::numbers::pi / 2 * i / angles;
    const Turn turn(plane, angle);
    Range across, along;
    for (const Position& point : cloud) {
      const auto [x, y] = turn(point);
      across.add(x);
      along.add(y);
    }
    best = std::min(best, {across.length() * along.length(), angle});
  }
  return best.second;
}

void turn_by(Cloud& cloud, int sweeps, double (*angle_of)(const Cloud&, Plane)) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (const Plane& plane : {Plane{0, 1}, Plane{0, 2}, Plane{1, 2}}) {
      const Turn turn(plane, angle_of(cloud, plane));
      for (Position& point : cloud) std::tie(point[plane.first], point[plane.second]) = turn(point);
    }
  }
}

struct Occupancy {
  double boxes = 0, with_one = 0, with_two = 0;

  // Chao's estimate, which adds the boxes that a larger sample would have reached.
  [[nodiscard]] double estimate() const {
    return boxes + (with_one * (with_one - 1) / (2 * (with_two + 1)));
  }
};

// On the fewest boxes that cover each range, with the spare length shared between both ends.
Occupancy occupancy(const Cloud& cloud, const std::array<Range, axes>& ranges, double side) {
  std::vector<std::uint64_t> boxes(cloud.size());
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const double length = ranges[axis].length() / side;
    const double count = std::max(std::ceil(length - 1e-6), 1.0), margin = (count - length) / 2;
    for (std::size_t i = 0; i < cloud.size(); ++i) {
      const double place = ((cloud[i][axis] - ranges[axis].least) / side) + margin;
      boxes[i] = (boxes[i] << bits_of_place) |
                 static_cast<std::uint32_t>(std::clamp(place, 0.0, count - 1));
    }
  }
  hwy::VQSort(boxes.data(), boxes.size(), hwy::SortAscending());
  Occupancy found;
  for (std::size_t begin = 0, end = 0; begin < boxes.size(); begin = end) {
    while (end < boxes.size() && boxes[end] == boxes[begin]) ++end;
    found.boxes += 1;
    found.with_one += end - begin == 1 ? 1 : 0;
    found.with_two += end - begin == 2 ? 1 : 0;
  }
  return found;
}

// About three for each halving, and each divides the cloud's longest side evenly.
std::vector<BoxCount::Scale> supported_scales(const Cloud& cloud) {
  std::array<Range, axes> ranges;
  for (const Position& point : cloud)
    for (std::size_t axis = 0; axis < axes; ++axis) ranges[axis].add(point[axis]);
  const double longest = std::ranges::max(ranges, {}, &Range::length).length();
  if (longest == 0) return {};

  std::vector<BoxCount::Scale> scales;
  for (unsigned parts = 2; parts <= 1U << bits_of_place; parts += (parts + 3) / 4) {
    const double side = longest / parts;
    const Occupancy found = occupancy(cloud, ranges, side);
    if (found.with_one > most_alone * static_cast<double>(cloud.size())) break;
    scales.push_back({.side = side, .boxes = found.estimate()});
  }
  if (scales.empty()) return {};
  const double fewest = std::pow(scales.back().boxes, coarsest_power);
  std::erase_if(scales, [&](const BoxCount::Scale& scale) { return scale.boxes < fewest; });
  return scales;
}

BoxCount fit(std::vector<BoxCount::Scale> scales) {
  const auto count = static_cast<double>(scales.size());
  // Taken from the first scale, so that equal counts have no variance at all.
  const BoxCount::Scale first = scales.front();
  double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
  for (const auto& [side, boxes] : scales) {
    const double across = std::log(first.side / side), up = std::log(boxes / first.boxes);
    x += across;
    y += up;
    xx += across * across;
    xy += across * up;
    yy += up * up;
  }
  xx -= x * x / count;
  xy -= x * y / count;
  yy -= y * y / count;
  const double slope = xy / xx;
  return {.dimension = slope,
          .r_squared = yy > 0 ? std::min(slope * xy / yy, 1.0) : 1,
          .intercept =
              std::log(first.boxes) + (slope * std::log(first.side)) + ((y - (slope * x)) / count),
          .scales = std::move(scales)};
}

}  // namespace

std::optional<BoxCount> count_boxes(MatrixView points) {
  assert(points.width <= axes);
  Cloud cloud = cloud_of(points);
  if (cloud.empty()) return std::nullopt;
  turn_by(cloud, 5, uncorrelating_angle);
  turn_by(cloud, 2, tightest_angle);
  auto scales = supported_scales(cloud);
  if (scales.size() < fewest_scales) return std::nullopt;
  return fit(std::move(scales));
}

}  // namespace malrefine::metrics
