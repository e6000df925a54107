// What the two grids of `graphloop poisson` share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <graphloop/solvers/multigrid.hpp>
#include <graphloop/solvers/walls.hpp>

#include "support/arguments.hpp"

namespace graphloop::cli {

inline constexpr Index default_poisson_side = 255;

enum class PoissonMethod { multigrid, jacobi };

struct PoissonArguments : RunArguments {
  std::vector<Index> size;
  std::optional<std::string> rhs;
  std::optional<std::string> coefficient;
  std::vector<Wall> walls;
  std::optional<PoissonMethod> method;
  MpiArguments mpi;
  double tolerance = MultigridOptions{}.relative_tolerance;
  double absolute_tolerance = MultigridOptions{}.absolute_tolerance;
  std::optional<Index> max_iterations;
  std::optional<Index> check_every;

  bool uses_jacobi() const { return method ? method == PoissonMethod::jacobi : mpi.enabled; }
};

/// Solves on the grid of cells that --walls or --coefficient selects.
template <Precision Real>
Outcome poisson_on_cells(const PoissonArguments& arguments);

}  // namespace graphloop::cli
