// Chooses kappa for each iteration, and repeats the step.
#include <cmath>
#include <concepts>
#include <string>
#include <utility>

#include <graphloop/kernels/stencil.cuh>

#include "applications/perona_malik/perona_malik_step.cuh"
#include "common/time_step.hpp"

namespace graphloop {
namespace {

// The most steps in a pass. The update costs several times a Laplacian's, so wider halos lose more than they save.
constexpr int perona_malik_depth = 8;

/// Returns a range over the frames, the rows of one frame in all its planes, and the columns.
template <int StencilRank, class Real, int Rank>
Range<3> cells_by_frame(const DoubleBuffer<Real, Rank>& u) {
  return range(Rank > StencilRank ? u.extent(0) : 1,
               (StencilRank == 3 ? u.extent(Rank - StencilRank) : 1) * u.extent(Rank - 2), u.extent(Rank - 1));
}

/// Sums the sizes of the slopes from a cell to the next along each axis. `row` counts through all of a frame's planes.
template <class Real>
struct SumOfSlopes {
  Index rows;
  Index height;
  Index width;
  double inverse_spacing[3];

  GRAPHLOOP_FUNCTION double operator()(Index frame, Index row, Index x, const Real* u, Index pitch) const {
    const Real* const cell = u + (frame * rows + row) * pitch + x;
    const auto slope = [&](bool exists, Index stride, int axis) {
      return std::abs(static_cast<double>(cell[exists ? stride : 0] - *cell)) * inverse_spacing[axis];
    };
    const Index y = rows == height ? row : row % height;
    return slope(row + height < rows, height * pitch, 0) + slope(y + 1 < height, pitch, 1) + slope(x + 1 < width, 1, 2);
  }
};

template <class Real>
struct ClampKappa {
  AutomaticKappa rule;
  double slopes;  ///< The number of slopes in one frame.
  double frames;

  GRAPHLOOP_FUNCTION double operator()(Index frame, View<const double> sums, View<Real> kappas) const {
    kappas(frame) = static_cast<Real>(fmin(fmax(rule.factor * sums(frame) / fmax(slopes, 1.0), rule.least), rule.most));
    return kappas(frame) / frames;
  }
};

template <int Rank, class Real, int FieldRank>
void estimate_kappa(Sequence& steps, const PeronaMalikOptions& options, const AutomaticKappa& rule,
                    const DoubleBuffer<Real, FieldRank>& u, const Array<Real>& kappas) {
  const Range<3> cells = cells_by_frame<Rank>(u);
  SumOfSlopes<Real> sum{cells.box().end[1], u.extent(FieldRank - 2), u.extent(FieldRank - 1), {}};
  double slopes = 0;
  for (int axis = 0; axis < Rank; ++axis) {
    sum.inverse_spacing[3 - Rank + axis] = 1 / options.spacing[static_cast<std::size_t>(axis)];
    const Index extent = u.extent(FieldRank - Rank + axis);
    const Index lines = extent > 0 ? sum.rows * sum.width / extent : 0;
    slopes += static_cast<double>(lines * (extent - 1));
  }
  const Array<double> sums(steps.context(), kappas.size());
  const Scalar<double> mean(steps.context(), 0, "kappa");
  steps.reduce("slopes", cells, sum_into(sums), sum, u.current(), pitch_of(u.current()));
  const ClampKappa<Real> clamp{rule, slopes, static_cast<double>(kappas.size())};
  steps.reduce("kappa", all(kappas), sum_into(mean), clamp, sums, kappas);
  if (options.kappa_history) steps.record(*options.kappa_history, mean);
}

template <int Rank, class Flux, class Real, int FieldRank>
Loop append_with_flux(Sequence& steps, const PeronaMalikOptions& options, const Flux& flux,
                      const DoubleBuffer<Real, FieldRank>& u) {
  detail::PeronaMalikStep<Real, Rank, Flux> update{flux};
  for (int axis = 0; axis < Rank; ++axis) {
    const double spacing = options.spacing[static_cast<std::size_t>(axis)];
    update.ratio_scales[axis] = static_cast<Real>(Flux::scale / spacing);
    update.weights[axis] = static_cast<Real>(options.lambda.value_or(0) / (spacing * spacing));
  }
  const Array<Real> kappas(steps.context(), cells_by_frame<Rank>(u).box().end[0]);
  if (const auto& fixed = options.kappa.constant()) kappas.fill(static_cast<Real>(*fixed));
  if (const auto& linear = options.kappa.linear()) {
    kappas.fill(static_cast<Real>(linear->first));
    update.pace = options.iterations > 1 ? 1 / static_cast<Real>(options.iterations - 1) : 0;
    update.last_kappa = static_cast<Real>(linear->last);
  }

  const auto sweep = [&](Sequence& sequence, const char* name, Index count, const Scalar<const Index>& first) {
    const StencilOptions stencil{
        .boundary = options.boundary, .boundary_value = options.boundary_value, .max_depth = perona_malik_depth};
    if (options.history)
      return repeat_stencil(sequence, name, count, u, stencil, *options.history, update, kappas, first, step_number);
    return repeat_stencil(sequence, name, count, u, stencil, update, kappas, first, step_number);
  };
  const std::optional<AutomaticKappa>& rule = options.kappa.automatic();
  if (!rule) return sweep(steps, "perona_malik", options.iterations, Scalar<Index>(steps.context()));
  return steps.repeat("perona_malik", options.iterations, [&](Sequence& body) {
    estimate_kappa<Rank>(body, options, *rule, u, kappas);
    sweep(body, "step", 1, body.iteration());
  });
}

template <int Rank, class Real, int FieldRank>
Loop append_perona_malik(Sequence& steps, const PeronaMalikOptions& options, const DoubleBuffer<Real, FieldRank>& u) {
  if constexpr (std::same_as<Real, double>) {
    return append_with_flux<Rank>(steps, options, detail::DoubleFlux{options.conductance}, u);
  } else if (options.conductance == Conductance::exponential) {
    return append_with_flux<Rank>(steps, options, detail::FloatFlux<Conductance::exponential>{}, u);
  } else {
    return append_with_flux<Rank>(steps, options, detail::FloatFlux<Conductance::rational>{}, u);
  }
}

template <class Real>
void check_kappa(const PeronaMalikOptions& options) {
  using detail::require_option;
  const auto require_kappa = [&](std::string_view name, double kappa) {
    bool valid = kappa > 0 && std::isnormal(static_cast<Real>(kappa)) && std::isnormal(static_cast<Real>(1 / kappa));
    for (const double spacing : options.spacing)
      valid = valid && std::isnormal(static_cast<Real>(2 / (kappa * spacing)));
    require_option(valid, name, kappa, "above 0, and within the range of the working precision");
  };
  if (const auto& fixed = options.kappa.constant()) require_kappa("kappa", *fixed);
  if (const auto& linear = options.kappa.linear()) {
    require_kappa("the first kappa", linear->first);
    require_kappa("the last kappa", linear->last);
  }
  if (const auto& automatic = options.kappa.automatic()) {
    require_kappa("the least kappa", automatic->least);
    require_kappa("the most kappa", automatic->most);
    require_option(automatic->most >= automatic->least, "the most kappa", automatic->most, "no less than the least");
    require_option(automatic->factor > 0 && std::isfinite(automatic->factor), "kappa's factor", automatic->factor,
                   "finite and above 0");
  } else if (options.kappa_history) {
    throw UsageError("kappa_history records an AutomaticKappa, and kappa is not one. Leave it unset.");
  }
}

}  // namespace

template <Precision Real, int Rank>
PeronaMalik<Real, Rank>::PeronaMalik(PeronaMalikOptions options) : options_(std::move(options)) {
  using detail::require_option;
  detail::require_count("iterations", options_.iterations);
  if (options_.spacing.empty()) options_.spacing.assign(Rank, 1);
  require_option(options_.spacing.size() == Rank, "the number of spacings", options_.spacing.size(),
                 std::to_string(Rank) + ", one for each dimension");
  double weights = 0;
  for (const double spacing : options_.spacing) {
    detail::require_spacing("a spacing", spacing);
    weights += 1 / (spacing * spacing);
  }
  options_.lambda = detail::stable_time_step("lambda", options_.lambda, weights);
  check_kappa<Real>(options_);
}

template <Precision Real, int Rank>
Loop PeronaMalik<Real, Rank>::append_to(Sequence& steps, const DoubleBuffer<Real, Rank>& image) const {
  return append_perona_malik<Rank>(steps, options_, image);
}

template <Precision Real, int Rank>
Loop PeronaMalik<Real, Rank>::append_to(Sequence& steps, const DoubleBuffer<Real, Rank + 1>& frames) const {
  return append_perona_malik<Rank>(steps, options_, frames);
}

template <Precision Real, int Rank>
Report PeronaMalik<Real, Rank>::solve(const DoubleBuffer<Real, Rank>& image, const Monitor& monitor) const {
  return Program(image.context(), [&](Sequence& steps) { append_to(steps, image); }).run(monitor);
}

template <Precision Real, int Rank>
Report PeronaMalik<Real, Rank>::solve(const DoubleBuffer<Real, Rank + 1>& frames, const Monitor& monitor) const {
  return Program(frames.context(), [&](Sequence& steps) { append_to(steps, frames); }).run(monitor);
}

template class PeronaMalik<float, 2>;
template class PeronaMalik<float, 3>;
template class PeronaMalik<double, 2>;
template class PeronaMalik<double, 3>;

}  // namespace graphloop
