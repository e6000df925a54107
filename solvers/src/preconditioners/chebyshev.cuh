// The device code of the Chebyshev preconditioner. D is A's diagonal, and `factors` its inverse.
#pragma once

#include <cmath>
#include <cstdint>

#include <graphloop/solvers/fused_products.cuh>

#include "common/tridiagonal.hpp"

namespace graphloop::detail {

// StartLanczos and AdvanceLanczos run Lanczos's recurrence for D^-1 A, in the inner product that |D| weights. They
// store each vector before it is normalised.

template <class Real>
struct StartLanczos {
  GRAPHLOOP_FUNCTION double operator()(Index row, View<const Real> factors, View<Real> current,
                                       View<Real> previous) const {
    // The first vector is pseudo-random noise, which has a component along every eigenvector.
    std::uint64_t bits = (static_cast<std::uint64_t>(row) + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9U;
    const double noise = static_cast<double>(bits >> 40) * 0x1p-23 - 1;
    current(row) = static_cast<Real>(noise * sqrt(fabs(static_cast<double>(diagonal_factor(row, factors)))));
    previous(row) = 0;
    return noise * noise;
  }
};

/// Writes the next vector over the previous one. Row k of `tridiagonal` gets the step's diagonal entry, and the square
/// of the entry before it.
template <class Real>
struct AdvanceLanczos {
  int step;

  GRAPHLOOP_FUNCTION double operator()(Index row, View<const Real> factors, View<const Real> current,
                                       View<const Real> product, View<Real> previous, double squares, double curvature,
                                       View<double, 2> tridiagonal) const {
    const double factor = diagonal_factor(row, factors);
    // The sign makes a negative definite A, whose D^-1 A is positive, work as well.
    const double alpha = (factor < 0 ? -curvature : curvature) / squares;
    if (row == 0) {
      tridiagonal(step, 0) = alpha;
      tridiagonal(step, 1) = squares;
    }
    const double back = step == 0 ? 0 : sqrt(squares / tridiagonal(step - 1, 1));
    const double next = (product(row) * factor - alpha * current(row)) / sqrt(squares) - back * previous(row);
    previous(row) = static_cast<Real>(next);
    return next * next / fabs(factor);
  }
};

/// Bounds the spectrum by the extreme eigenvalues of `tridiagonal`, and writes the two weights of each step of
/// Chebyshev's iteration (Saad, Iterative Methods for Sparse Linear Systems, algorithm 12.1).
struct ChooseWeights {
  /// Widens the bounds, as Lanczos underestimates the largest eigenvalue and the polynomial grows fast past the bound.
  static constexpr double margin = 1.1;
  /// An off-diagonal entry this small beside the diagonal is rounding error: earlier steps found every eigenvalue.
  static constexpr double least_coupling = 1e-5;
  static constexpr int bisections = 16;

  GRAPHLOOP_FUNCTION void operator()(View<const double, 2> tridiagonal, View<double, 2> weights) const {
    Index size = 1;
    while (size < tridiagonal.extent(0) && sqrt(tridiagonal(size, 1)) > least_coupling * fabs(tridiagonal(0, 0)))
      ++size;
    const double upper = margin * eigenvalue(tridiagonal, size, size - 1);
    // The lower bound has a floor, as a polynomial of low degree is poor throughout an interval that is too wide.
    const auto steps = static_cast<double>(weights.extent(0));
    const double lower = fmax(eigenvalue(tridiagonal, size, 0) / margin, upper / (4 * steps * steps));

    const double centre = (upper + lower) / 2;
    const double radius = (upper - lower) / 2;
    double rho = radius / centre;
    weights(0, 0) = 0;
    weights(0, 1) = 1 / centre;
    for (Index step = 1; step < weights.extent(0); ++step) {
      const double next = 1 / (2 * centre / radius - rho);
      weights(step, 0) = next * rho;
      weights(step, 1) = 2 * next / radius;
      rho = next;
    }
  }

  /// Returns eigenvalue `number`, counted from the lowest, and never zero.
  GRAPHLOOP_FUNCTION static double eigenvalue(View<const double, 2> tridiagonal, Index size, Index number) {
    const auto diagonal = [&](Index k) { return tridiagonal(k, 0); };
    const auto coupling = [&](Index k) { return tridiagonal(k, 1); };
    double high = 0;
    for (Index k = 0; k < size; ++k) high = fmax(high, 3 * fmax(fabs(diagonal(k)), k ? sqrt(coupling(k)) : 0));
    return high == 0 ? 1 : tridiagonal_eigenvalue(size, diagonal, coupling, number, high, bisections);
  }
};

template <class Real>
struct FirstChebyshevStep {
  GRAPHLOOP_FUNCTION void operator()(Index row, View<const Real> input, View<const Real> factors,
                                     View<const double, 2> weights, View<Real> result) const {
    result(row) = static_cast<Real>(weights(0, 1) * (input(row) * diagonal_factor(row, factors)));
  }
};

/// Computes the iterate after `current`. It overwrites `other`, the iterate before `current`, taken as zero in step 1.
template <class Real>
struct ChebyshevStep {
  int step;

  GRAPHLOOP_FUNCTION void operator()(Index row, double product, View<const Real> input, View<const Real> factors,
                                     View<const double, 2> weights, View<const Real> current, View<Real> other) const {
    const double here = current(row);
    const double momentum = step == 1 ? here : here - other(row);
    const double correction = (input(row) - product) * diagonal_factor(row, factors);
    other(row) = static_cast<Real>(here + weights(step, 0) * momentum + weights(step, 1) * correction);
  }
};

}  // namespace graphloop::detail
