// Makes any Krylov solver for a System, and gives each method's iterates by a plain loop.
#pragma once

#include <array>
#include <numeric>
#include <ostream>
#include <vector>

#include <graphloop/solvers/bicgstab.hpp>
#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/gmres.hpp>
#include <graphloop/solvers/minres.hpp>

#include "systems.hpp"

namespace graphloop::testing {

enum class Method { cg, bicgstab, gmres, minres };
inline constexpr std::array all_methods{Method::cg, Method::bicgstab, Method::gmres, Method::minres};

enum class Inverse { none, jacobi, chebyshev };

struct Recipe {
  Method method;
  Inverse inverse = Inverse::none;
  /// Hides the matrix behind a user's steps, which takes the solver down its general path.
  bool matrix_free = false;

  friend std::ostream& operator<<(std::ostream& stream, const Recipe& recipe) {
    return stream << std::array{"cg", "bicgstab", "gmres", "minres"}.at(static_cast<std::size_t>(recipe.method))
                  << std::array{"", " with jacobi", " with chebyshev"}.at(static_cast<std::size_t>(recipe.inverse))
                  << (recipe.matrix_free ? ", matrix-free" : "");
  }
};

/// Every method down both of its paths, with each of `inverses`.
inline std::vector<Recipe> recipes(const std::vector<Inverse>& inverses = {Inverse::none}) {
  std::vector<Recipe> all;
  for (const Method method : all_methods) {
    for (const Inverse inverse : inverses) all.insert(all.end(), {{method, inverse, false}, {method, inverse, true}});
  }
  return all;
}

template <class Real>
Preconditioner<Real> make_inverse(Inverse inverse, const LinearOperator<Real>& a) {
  if (inverse == Inverse::none) return Preconditioner<Real>::none();
  return inverse == Inverse::jacobi ? Preconditioner<Real>::jacobi(a) : Preconditioner<Real>::chebyshev(a);
}

template <class Real>
KrylovSolver<Real> make_solver(Method method, const LinearOperator<Real>& a, const Preconditioner<Real>& inverse,
                               const GmresOptions& options = {}) {
  const KrylovOptions common = with_stopping(KrylovOptions{}, options);
  if (method == Method::minres) return Minres(a, inverse, common);
  if (method == Method::cg) return Cg(a, inverse, common);
  if (method == Method::bicgstab) return Bicgstab(a, inverse, common);
  return Gmres(a, inverse, options);
}

template <class Real = double>
KrylovSolver<Real> make_solver(const Context& context, const System& system, const Recipe& recipe,
                               const GmresOptions& options = {}) {
  const LinearOperator<Real> matrix = system.matrix<Real>(context);
  const LinearOperator<Real> hidden(
      context, matrix.rows(),
      [matrix](Sequence& steps, const auto& input, const auto& output) { matrix.apply(steps, input, output); },
      {.diagonal = upload<Real>(context, system.diagonal())});
  const LinearOperator<Real>& a = recipe.matrix_free ? hidden : matrix;
  return make_solver(recipe.method, a, make_inverse(recipe.inverse, a), options);
}

template <class Real = double>
Solved solve(const Context& context, const System& system, const Recipe& recipe, const GmresOptions& options = {},
             const Vector& guess = {}) {
  return solve_with(make_solver<Real>(context, system, recipe, options), system.b, guess);
}

/// The textbooks' loops, from a guess of zero. GMRES and MINRES are found by conjugate residuals, which has the same
/// iterates.
class PlainKrylov {
 public:
  PlainKrylov(const System& system, const Recipe& recipe, Index iterations, Index restart = GmresOptions{}.restart)
      : system_(system),
        divisors_(recipe.inverse == Inverse::jacobi ? system.diagonal() : Vector(system.b.size(), 1)),
        x_(system.b.size()),
        r_(system.b) {
    if (recipe.method == Method::cg) cg(iterations);
    if (recipe.method == Method::bicgstab) bicgstab(iterations);
    if (recipe.method == Method::gmres) gmres(iterations, restart);
    if (recipe.method == Method::minres) minres(iterations);
  }

  const Vector& x() const { return x_; }

 private:
  static double dot(const Vector& u, const Vector& v) { return std::inner_product(u.begin(), u.end(), v.begin(), 0.0); }

  static Vector plus(Vector u, double factor, const Vector& v) {
    for (std::size_t row = 0; row < u.size(); ++row) u[row] += factor * v[row];
    return u;
  }

  Vector preconditioned(Vector u) const {
    for (std::size_t row = 0; row < u.size(); ++row) u[row] /= divisors_[row];
    return u;
  }

  void step(double length, const Vector& direction, const Vector& product) {
    x_ = plus(x_, length, direction);
    r_ = plus(r_, -length, product);
  }

  void cg(Index iterations) {
    for (Vector p = preconditioned(r_); iterations > 0; --iterations) {
      const Vector q = system_.times(p);
      const double rho = dot(r_, preconditioned(r_));
      step(rho / dot(p, q), p, q);
      p = plus(preconditioned(r_), dot(r_, preconditioned(r_)) / rho, p);
    }
  }

  void minres(Index iterations) {
    const auto rho = [&] { return dot(preconditioned(r_), system_.times(preconditioned(r_))); };
    for (Vector p = preconditioned(r_); iterations > 0; --iterations) {
      const Vector q = system_.times(p);
      const double last_rho = rho();
      step(last_rho / dot(q, preconditioned(q)), p, q);
      p = plus(preconditioned(r_), rho() / last_rho, p);
    }
  }

  void bicgstab(Index iterations) {
    for (Vector p = r_; iterations > 0; --iterations) {
      const Vector v = system_.times(preconditioned(p));
      const double rho = dot(system_.b, r_);
      const double alpha = rho / dot(system_.b, v);
      step(alpha, preconditioned(p), v);
      const Vector t = system_.times(preconditioned(r_));
      const double omega = dot(t, r_) / dot(t, t);
      step(omega, preconditioned(r_), t);
      p = plus(r_, dot(system_.b, r_) / rho * alpha / omega, plus(p, -omega, v));
    }
  }

  void gmres(Index iterations, Index restart) {
    std::vector<std::array<Vector, 2>> earlier;
    for (Index done = 0; done < iterations; ++done) {
      if (done % restart == 0) earlier.clear();
      Vector p = preconditioned(r_);
      Vector q = system_.times(p);
      for (const auto& [old_p, old_q] : earlier) {
        const double share = dot(q, old_q) / dot(old_q, old_q);
        p = plus(p, -share, old_p);
        q = plus(q, -share, old_q);
      }
      step(dot(r_, q) / dot(q, q), p, q);
      earlier.push_back({p, q});
    }
  }

  const System& system_;
  Vector divisors_;
  Vector x_;
  Vector r_;
};

}  // namespace graphloop::testing
