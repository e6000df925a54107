// Tomography by a dense matrix and plain loops, against which the projectors and OSEM are tested.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include <graphloop/kernels/parallel_beam.hpp>

namespace graphloop::testing {

/// Joseph's weights in closed form: a triangle about the point on which the pixel falls.
class Scanner {
 public:
  using Values = std::vector<double>;

  explicit Scanner(const ParallelBeamGeometry& geometry) : detectors_(static_cast<std::size_t>(geometry.detectors)) {
    const int side = static_cast<int>(geometry.detectors), c = side / 2;
    for (const double degrees : geometry.angles_in_degrees) {
      const double cosine = std::cos(degrees * std::numbers::pi / 180),
                   sine = std::sin(degrees * std::numbers::pi / 180);
      const double width = std::max(std::abs(cosine), std::abs(sine));
      for (int detector = 0; detector < side; ++detector) {
        Values& ray = rays_.emplace_back();
        for (int pixel = 0; pixel < side * side; ++pixel) {
          const int y = pixel / side - c, x = pixel % side - c;
          const double weight = 1 - std::abs(geometry.centre.value_or(c) + x * cosine - y * sine - detector) / width;
          ray.push_back(weight > 1e-13 && x * x + y * y <= c * c ? weight / width : 0);
        }
      }
    }
  }

  Values project(const Values& image) const {
    Values sinogram(rays_.size());
    for (std::size_t ray = 0; ray < rays_.size(); ++ray) {
      for (std::size_t pixel = 0; pixel < image.size(); ++pixel) sinogram[ray] += rays_[ray][pixel] * image[pixel];
    }
    return sinogram;
  }

  Values back_project(const Values& sinogram, const std::vector<std::size_t>& angles) const {
    Values image(detectors_ * detectors_);
    for (const std::size_t angle : angles) {
      for (std::size_t ray = angle * detectors_; ray < (angle + 1) * detectors_; ++ray) {
        for (std::size_t pixel = 0; pixel < image.size(); ++pixel) image[pixel] += rays_[ray][pixel] * sinogram[ray];
      }
    }
    return image;
  }

  /// One update of OSEM for each list of angles.
  Values update(Values image, const Values& sinogram, const Values& background,
                const std::vector<std::vector<std::size_t>>& visits) const {
    for (const auto& angles : visits) {
      Values ratio = project(image);
      for (std::size_t ray = 0; ray < ratio.size(); ++ray) ratio[ray] = sinogram[ray] / (ratio[ray] + background[ray]);
      const Values correction = back_project(ratio, angles), weight = back_project(Values(ratio.size(), 1), angles);
      for (std::size_t pixel = 0; pixel < image.size(); ++pixel) {
        if (weight[pixel] > 0) image[pixel] *= correction[pixel] / weight[pixel];
      }
    }
    return image;
  }

 private:
  std::size_t detectors_;
  std::vector<Values> rays_;
};

/// From 1 up to 2.
inline std::vector<double> random_activity(Index count, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<double> values(static_cast<std::size_t>(count));
  for (double& value : values) value = 1 + static_cast<double>(random() % 1024) / 1024;
  return values;
}

inline std::vector<double> slice_of(const std::vector<double>& stack, Index slice, Index size) {
  return {stack.begin() + slice * size, stack.begin() + (slice + 1) * size};
}

}  // namespace graphloop::testing
