// The limit on the time step of the explicit diffusion solvers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/options.hpp"

namespace graphloop::detail {

/// Up to the limit, a cell's new value is a weighted mean of itself and its neighbours. `weights` is the sum over the
/// axes of 1 / spacing^2. Returns the time step, or throws UsageError.
inline double stable_time_step(std::string_view name, const std::optional<double>& wanted, double weights) {
  constexpr double default_share = 0.8;
  const double limit = 1 / (2 * weights);
  const double step = wanted.value_or(default_share * limit);
  require_option(step > 0 && step <= limit, name, step,
                 "above 0 and at most the stability limit, " + shortest_text(limit));
  return step;
}

}  // namespace graphloop::detail
