// Perona and Malik's explicit scheme for anisotropic diffusion.
#include <cmath>
#include <utility>

#include <graphloop/solvers/perona_malik.hpp>

#include "options.hpp"

namespace graphloop {
namespace {

// Up to this time step a pixel's new value is a weighted mean of itself and its four neighbours.
constexpr double stability_limit = 0.25;
constexpr double default_lambda = 0.8 * stability_limit;

/// Updates one pixel, and returns the size of its change. Pointers let images and stacks share one kernel.
template <class Real>
struct Diffuse {
  Index height;
  Index width;
  Real lambda;
  Real inverse_kappa;
  Conductance conductance;
  Boundary boundary;

  GRAPHLOOP_FUNCTION Real operator()(Index frame, Index y, Index x, const Real* from, Real* to, Index pitch) const {
    const Index here = (frame * height + y) * pitch + x;
    const Real centre = from[here];
    const Real outside = boundary == Boundary::reflect ? centre : Real{0};
    const Real north = y > 0 ? from[here - pitch] : outside;
    const Real south = y + 1 < height ? from[here + pitch] : outside;
    const Real west = x > 0 ? from[here - 1] : outside;
    const Real east = x + 1 < width ? from[here + 1] : outside;
    const Real change =
        lambda * (flux(north - centre) + flux(south - centre) + flux(west - centre) + flux(east - centre));
    to[here] = centre + change;
    return std::abs(change);
  }

  GRAPHLOOP_FUNCTION Real flux(Real difference) const {
    const Real ratio = difference * inverse_kappa;
    return conductance == Conductance::exponential ? difference * std::exp(-ratio * ratio)
                                                   : difference / (1 + ratio * ratio);
  }
};

template <class Real, int Rank>
Loop append_diffusion(Sequence& steps, const PeronaMalikOptions& options, const DoubleBuffer<Real, Rank>& u) {
  const Diffuse<Real> diffuse{.height = u.extent(Rank - 2),
                              .width = u.extent(Rank - 1),
                              .lambda = static_cast<Real>(options.lambda.value_or(default_lambda)),
                              .inverse_kappa = static_cast<Real>(1 / options.kappa),
                              .conductance = options.conductance,
                              .boundary = options.boundary};
  const Range<3> pixels = range(Rank == 3 ? u.extent(0) : 1, diffuse.height, diffuse.width);

  return steps.repeat("perona_malik", options.iterations, [&](Sequence& body) {
    if (options.history) {
      const Scalar<Real> change(body.context());
      body.reduce("diffuse", pixels, max_into(change), diffuse, u.current(), u.next(), pitch_of(u.current()));
      body.record(*options.history, change);
    } else {
      body.for_each("diffuse", pixels, diffuse, u.current(), u.next(), pitch_of(u.current()));
    }
    body.swap(u);
  });
}

}  // namespace

template <Precision Real>
PeronaMalik<Real>::PeronaMalik(PeronaMalikOptions options) : options_(std::move(options)) {
  using detail::require_option;
  const double kappa = options_.kappa;
  const double lambda = options_.lambda.value_or(default_lambda);
  require_option(options_.iterations >= 0, "iterations", options_.iterations, "zero or more");
  require_option(kappa > 0 && std::isnormal(static_cast<Real>(1 / kappa)), "kappa", kappa,
                 "above 0, and within the range of the working precision");
  require_option(lambda > 0 && lambda <= stability_limit, "lambda", lambda,
                 "above 0 and at most the stability limit, 0.25");
}

template <Precision Real>
Loop PeronaMalik<Real>::append_to(Sequence& steps, const DoubleBuffer<Real, 2>& image) const {
  return append_diffusion(steps, options_, image);
}

template <Precision Real>
Loop PeronaMalik<Real>::append_to(Sequence& steps, const DoubleBuffer<Real, 3>& frames) const {
  return append_diffusion(steps, options_, frames);
}

template <Precision Real>
Report PeronaMalik<Real>::solve(const DoubleBuffer<Real, 2>& image, const Monitor& monitor) const {
  return Program(image.context(), [&](Sequence& steps) { append_to(steps, image); }).run(monitor);
}

template <Precision Real>
Report PeronaMalik<Real>::solve(const DoubleBuffer<Real, 3>& frames, const Monitor& monitor) const {
  return Program(frames.context(), [&](Sequence& steps) { append_to(steps, frames); }).run(monitor);
}

template class PeronaMalik<float>;
template class PeronaMalik<double>;

}  // namespace graphloop
