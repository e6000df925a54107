// Perona-Malik diffusion, which smooths an image and keeps its edges.
#pragma once

#include <optional>

#include <graphloop/double_buffer.hpp>
#include <graphloop/kernels/boundary.hpp>
#include <graphloop/kernels/precision.hpp>
#include <graphloop/program.hpp>

namespace graphloop {

/// How freely intensity flows between two neighbours that differ by d.
enum class Conductance {
  exponential,  ///< g(d) = exp(-(d / kappa)^2)
  rational,     ///< g(d) = 1 / (1 + (d / kappa)^2)
};

struct PeronaMalikOptions {
  Index iterations = 25;
  /// Differences well above this are edges. It is in the image's units, and the default suits values from 0 to 255.
  double kappa = 20;
  /// The time step, up to the stability limit of 0.25. By default 0.8 of the limit, which is 0.2.
  std::optional<double> lambda = std::nullopt;
  Conductance conductance = Conductance::exponential;
  Boundary boundary = Boundary::reflect;
  /// Receives the largest change of any pixel in each iteration.
  std::optional<History> history = std::nullopt;
};

/// Repeats u += lambda * sum(g(d) * d) over the four neighbours, where d is the neighbour less the centre.
///
/// The image is read from `current()` and the result is left there; `next()` is scratch. A buffer of three dimensions
/// is a stack of (frames, height, width), each of which is diffused by itself. The loop is called "perona_malik", and
/// ends as `completed` or `cancelled`.
template <Precision Real>
class PeronaMalik {
 public:
  /// Throws UsageError if an option is out of range.
  explicit PeronaMalik(PeronaMalikOptions options = {});

  Loop append_to(Sequence& steps, const DoubleBuffer<Real, 2>& image) const;
  Loop append_to(Sequence& steps, const DoubleBuffer<Real, 3>& frames) const;

  /// Builds and runs a program of that one loop.
  Report solve(const DoubleBuffer<Real, 2>& image, const Monitor& monitor = {}) const;
  Report solve(const DoubleBuffer<Real, 3>& frames, const Monitor& monitor = {}) const;

 private:
  PeronaMalikOptions options_;
};

extern template class PeronaMalik<float>;
extern template class PeronaMalik<double>;

}  // namespace graphloop
