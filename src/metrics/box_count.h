// The box-counting dimension of a cloud of points: the slope of log N(side) on log 1/side, where N
// counts the boxes of a grid that hold a point.
//
// A plain count of a few hundred points reads low twice over: coarse boxes stick out past the
// cloud, and fine ones are empty only because the sample is small. So the cloud is turned, never
// stretched, until the grid fits it tightly, and the boxes that the sample missed are estimated.
// A cloud whose edges thin out still reads low: a normal one in the plane gives about 1.7.
#pragma once

#include <optional>
#include <vector>

#include "base/matrix.h"

namespace malrefine::metrics {

struct BoxCount {
  struct Scale {
    double side = 0;   // in the units of the points
    double boxes = 0;  // not always whole: it includes the estimate of those missed
  };

  double dimension = 0, r_squared = 0;
  double intercept = 0;  // log N = intercept + dimension * log(1 / side), in natural logarithms
  std::vector<Scale> scales;  // the points of the fit, from coarse to fine
};

// The points have one, two or three columns; those that are not finite are left out. Gives nothing
// if the distinct points are too few for a fit. Runs on the calling thread.
[[nodiscard]] std::optional<BoxCount> count_boxes(MatrixView points);

}  // namespace malrefine::metrics
