// Turns the user's coefficient, walls and held cells into the equations of the open cells, and fields into vectors.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include <graphloop/graphloop.cuh>
#include <graphloop/solvers/walls.hpp>

#include "pressure/cell_grid.hpp"

namespace graphloop::detail::pressure {

/// One of the user's arrays, of either rank. It has no `rows` if it was not given.
template <class T>
struct UserField {
  T* data;
  Index pitch;
  Index rows;

  GRAPHLOOP_FUNCTION T& operator()(const int (&at)[most_axes]) const {
    return data[(at[2] * rows + at[1]) * pitch + at[0]];
  }
};

template <class T, int Rank>
auto user_field(const Array<T, Rank>& array) {
  return group<UserField<T>>(array, pitch_of(array), array.extent(Rank - 2));
}

enum CellKind : std::uint8_t { open_cell, solid_cell, held_cell };

/// What is known of the problem when the solver is made.
struct Domain {
  CellGrid grid;
  double inverse_squares[most_axes]{};  ///< Those of the spacing.
  bool is_dirichlet[most_axes][2]{};
  double wall_values[most_axes][2]{};
  bool is_by_face = false;
};

struct Face {
  double weight;
  bool is_wall;
  Cell beyond;
};

template <class Real>
struct Problem {
  Domain domain;
  /// By cell, only the first is set.
  UserField<const Real> k_x, k_y, k_z;
  UserField<const std::uint8_t> held;

  GRAPHLOOP_FUNCTION static bool is_valid(double k) { return k >= 0 && k <= DBL_MAX; }

  /// Returns k as it was given for a cell or, by face, for its face on one side.
  GRAPHLOOP_FUNCTION double given(Cell cell, int axis, int side) const {
    if (!domain.is_by_face) return k_x.rows == 0 ? 1 : k_x(cell.at);
    const CellAxis& along = domain.grid.axes[axis];
    if (side > 0 && ++cell.at[axis] == along.extent && along.is_periodic) cell.at[axis] = 0;
    return (axis == 0 ? k_x : axis == 1 ? k_y : k_z)(cell.at);
  }

  /// Calls `visit(axis, side)` for each face of a cell.
  template <class Visit>
  GRAPHLOOP_FUNCTION void for_each_side(const Visit& visit) const {
    for (int axis = 0; axis < most_axes; ++axis) {
      if (axis == domain.grid.rank) break;
      visit(axis, -1);
      visit(axis, 1);
    }
  }

  GRAPHLOOP_FUNCTION Face face(const Cell& cell, int axis, int side) const {
    const CellAxis& along = domain.grid.axes[axis];
    const Cell beyond = domain.grid.neighbour(cell, axis, side);
    const bool is_wall = !along.is_periodic && cell.at[axis] == (side < 0 ? 0 : along.extent - 1);
    const double own = given(cell, axis, side), other = is_wall ? own : given(beyond, axis, -side);
    // This form of the harmonic mean cannot overflow, and is the same from both sides.
    const double less = fmin(own, other), more = fmax(own, other);
    double k = !is_valid(own) || !is_valid(other) || less == 0 ? 0
               : less == more                                  ? less
                                                               : less * (2 * (more / (less + more)));
    if (is_wall) k *= domain.is_dirichlet[axis][side > 0] ? 2 : 0;
    return {!is_wall && along.extent == 1 ? 0 : k * domain.inverse_squares[axis], is_wall, beyond};
  }

  GRAPHLOOP_FUNCTION bool is_held(const Cell& cell) const { return held.rows != 0 && held(cell.at) != 0; }
};

/// What is known of the equations as a whole.
struct Survey {
  Sum<double>&bad_cells, &open_cells, &leaking_cells;
  Max<double>& largest_weight;
};

template <class Real>
struct SurveyCells {
  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, const Problem<Real>& problem, View<CellKind> kinds,
                                     Survey survey) const {
    const Cell cell = problem.domain.grid.cell(z, y, x);
    bool is_bad = false, is_solid = true, leaks = false;
    problem.for_each_side([&](int axis, int side) {
      const double k = problem.given(cell, axis, side);
      const Face face = problem.face(cell, axis, side);
      is_bad |= !problem.is_valid(k);
      is_solid &= k == 0;
      leaks |= face.weight > 0 && (face.is_wall || problem.is_held(face.beyond));
      survey.largest_weight.add(face.weight);
    });
    const CellKind kind = kinds(cell.index) = is_solid ? solid_cell : problem.is_held(cell) ? held_cell : open_cell;
    survey.bad_cells.add(is_bad);
    survey.open_cells.add(kind == open_cell);
    survey.leaking_cells.add(kind == open_cell && leaks);
  }
};

/// Writes the equations, and a copy in float for the V-cycle, which is divided by the largest weight. `leaks` has a row
/// for each axis, since a coarser level needs to know which way a cell leaks.
template <class Real>
struct WriteEquations {
  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, const Problem<Real>& problem, View<const CellKind> kinds,
                                     double largest_weight, Real* weights, float* copy, float* leaks) const {
    const CellGrid& grid = problem.domain.grid;
    const Cell cell = grid.cell(z, y, x);
    const bool is_open = kinds(cell.index) == open_cell;
    const double unit = largest_weight > 0 ? 1 / largest_weight : 0;
    const auto write = [&](int row, double weight) {
      weights[row * grid.cells + cell.index] = static_cast<Real>(weight);
      copy[row * grid.cells + cell.index] = static_cast<float>(weight * unit);
    };
    double leak = 0, axis_leak = 0;
    problem.for_each_side([&](int axis, int side) {
      const Face face = problem.face(cell, axis, side);
      const double weight = is_open ? face.weight : 0;
      const bool is_fixed = face.is_wall || problem.is_held(face.beyond);
      axis_leak = (side < 0 ? 0 : axis_leak) + (is_fixed ? weight : 0);
      if (side < 0) return write(axis + 1, is_fixed ? 0 : weight);
      leaks[axis * grid.cells + cell.index] = static_cast<float>(axis_leak * unit);
      leak += axis_leak;
    });
    write(0, leak);
  }
};

/// Writes A times the input, and returns a term of their dot product.
template <class Real>
struct Multiply {
  CellGrid grid;

  GRAPHLOOP_FUNCTION double operator()(int z, int y, int x, View<const Real> weights, View<const Real> input,
                                       View<Real> output) const {
    const Cell cell = grid.cell(z, y, x);
    const double product = grid.product<double>(weights, cell, [&](const Cell& at) { return input(at.index); }).value;
    output(cell.index) = static_cast<Real>(product);
    return product * input(cell.index);
  }
};

/// Gives the mean that a sum over the open cells stands for; or zero if any value is fixed, so that no mean is removed.
struct FreeMean {
  double sum, open_cells, leaking_cells;

  GRAPHLOOP_FUNCTION double value() const { return leaking_cells > 0 || open_cells == 0 ? 0 : sum / open_cells; }
};

/// Makes the vectors b and x, which are zero where a cell is not open. Returns an element of b. A bad coefficient makes
/// b NaN, which ends the solve.
template <class Real>
struct Gather {
  GRAPHLOOP_FUNCTION double operator()(int z, int y, int x, const Problem<Real>& problem, double bad_cells,
                                       View<const CellKind> kinds, View<const Real> weights, UserField<const Real> f,
                                       UserField<const Real> u, View<Real> b, View<Real> guess) const {
    const Cell cell = problem.domain.grid.cell(z, y, x);
    const bool is_open = kinds(cell.index) == open_cell;
    double source = bad_cells > 0 ? NAN : is_open ? f(cell.at) : 0;
    if (weights(cell.index) > 0) {
      problem.for_each_side([&](int axis, int side) {
        const Face face = problem.face(cell, axis, side);
        if (face.is_wall) {
          source += face.weight * problem.domain.wall_values[axis][side > 0];
        } else if (kinds(face.beyond.index) == held_cell && face.weight > 0) {
          source += face.weight * u(face.beyond.at);
        }
      });
    }
    guess(cell.index) = is_open ? u(cell.at) : 0;
    return b(cell.index) = static_cast<Real>(source);
  }
};

/// Subtracts a mean from a vector's open cells, adds it to `removed` unless this `is_first`, and returns what is left.
template <class Real>
struct RemoveMean {
  bool is_first;

  GRAPHLOOP_FUNCTION double operator()(Index cell, View<const CellKind> kinds, FreeMean mean, View<Real> vector,
                                       double& removed) const {
    if (cell == 0) removed = (is_first ? 0 : removed) + mean.value();
    if (mean.value() == 0 || kinds(cell) != open_cell) return 0;
    return vector(cell) = static_cast<Real>(vector(cell) - mean.value());
  }
};

template <class Real>
struct ReadElement {
  GRAPHLOOP_FUNCTION double operator()(Index cell, View<const Real> vector) const { return vector(cell); }
};

template <class Real>
struct Scatter {
  CellGrid grid;

  GRAPHLOOP_FUNCTION void operator()(int z, int y, int x, View<const CellKind> kinds, View<const Real> solution,
                                     FreeMean mean, UserField<Real> u) const {
    const Cell cell = grid.cell(z, y, x);
    const CellKind kind = kinds(cell.index);
    if (kind != held_cell) u(cell.at) = kind == open_cell ? static_cast<Real>(solution(cell.index) - mean.value()) : 0;
  }
};

}  // namespace graphloop::detail::pressure
