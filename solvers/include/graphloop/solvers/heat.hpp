// Explicit time steps of the heat equation.
#pragma once

#include <optional>

#include <graphloop/double_buffer.hpp>
#include <graphloop/kernels/precision.hpp>
#include <graphloop/kernels/stencil_options.hpp>
#include <graphloop/kernels/subdomain.hpp>
#include <graphloop/program.hpp>

namespace graphloop {

struct HeatOptions {
  StepCount steps = 100;
  /// The diffusivity times the time step, over the square of the spacing. The stability limit is 1/4 in 2-D and 1/6 in
  /// 3-D, and the default is 0.8 of that.
  std::optional<double> rate = std::nullopt;
  Boundaries boundary = Boundary::zero;
  /// The temperature past a `fixed` boundary.
  double boundary_value = 0;
  /// Receives the largest change of any cell in each step. With a subdomain, that needs an exchange for each.
  std::optional<History> history = std::nullopt;
  /// Set this if the field is one slab of a grid that several processes share. `steps` must then be a constant, and the
  /// field cannot be a batch of frames.
  std::optional<Subdomain> subdomain = std::nullopt;
};

/// Repeats u += rate * sum(d) over the four or six neighbours, where d is the neighbour less the centre.
///
/// The field is read from `current()` and the result is left there; `next()` is scratch. A buffer with a dimension more
/// is a batch of frames, each a field by itself. The loop is called "heat", and ends as `completed` or `cancelled`.
template <Precision Real, int Rank = 2>
class Heat {
  static_assert(Rank == 2 || Rank == 3, "graphloop: Heat has 2 or 3 dimensions");

 public:
  /// Throws UsageError if an option is out of range.
  explicit Heat(HeatOptions options = {});

  /// Appends the time steps. Throws UsageError if the boundaries do not suit the rank, or the field does not suit the
  /// subdomain.
  Loop append_to(Sequence& steps, const DoubleBuffer<Real, Rank>& field) const;
  Loop append_to(Sequence& steps, const DoubleBuffer<Real, Rank + 1>& frames) const;

  /// Builds and runs a program that holds only the loop of append_to().
  Report solve(const DoubleBuffer<Real, Rank>& field, const Monitor& monitor = {}) const;
  Report solve(const DoubleBuffer<Real, Rank + 1>& frames, const Monitor& monitor = {}) const;

 private:
  HeatOptions options_;
};

extern template class Heat<float, 2>;
extern template class Heat<float, 3>;
extern template class Heat<double, 2>;
extern template class Heat<double, 3>;

}  // namespace graphloop
