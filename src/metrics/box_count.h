// The box-counting dimension of a cloud of points: the slope of log N(side) on log 1/side, where N
// counts the boxes of a grid that hold a point.
#pragma once

#include <optional>
#include <vector>

#include "base/matrix.h"

namespace malrefine::metrics {

struct BoxCount {
  struct Scale {
    double side = 0;   // in the units of the points
    double boxes = 0;  // not always whole: it is taken over several placings of the grid
  };

  double dimension = 0, r_squared = 0;
  double intercept = 0;  // log N = intercept + dimension * log(1 / side), in natural logarithms
  std::vector<Scale> scales;  // the points of the fit, from coarse to fine
};

// The points have one, two or three columns; those that are not finite are left out. Gives nothing
// if the distinct points are too few for a fit. Runs on the calling thread.
[[nodiscard]] std::optional<BoxCount> count_boxes(MatrixView points);

}  // namespace malrefine::metrics
