// Solves a nonlinear equation on a plate by Newton's method, with conjugate gradients for each step's changing
// Jacobian.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <numbers>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/io/image.hpp>
#include <graphloop/solvers/cg.hpp>

namespace gl = graphloop;

using In = gl::View<const double, 2>;
using Out = gl::View<double, 2>;

constexpr int n = 40;

/// The five-point negative Laplacian, with zeros outside the plate.
GRAPHLOOP_FUNCTION double stiffness(In v, int y, int x) {
  return 4 * v(y, x) - (y > 0 ? v(y - 1, x) : 0) - (y < n - 1 ? v(y + 1, x) : 0) - (x > 0 ? v(y, x - 1) : 0) -
         (x < n - 1 ? v(y, x + 1) : 0);
}

/// The equation is stiffness(u) + u^3 = f.
struct Residual {
  GRAPHLOOP_FUNCTION double operator()(int y, int x, In u, In f, Out residual) const {
    return residual(y, x) = f(y, x) - stiffness(u, y, x) - u(y, x) * u(y, x) * u(y, x);
  }
};

struct Jacobian {
  GRAPHLOOP_FUNCTION void operator()(int y, int x, In u, In v, Out product) const {
    product(y, x) = stiffness(v, y, x) + 3 * u(y, x) * u(y, x) * v(y, x);
  }
};

int main() {
  // The stiffness of a sine wave is a multiple of it, which gives the f that has this wave as its solution.
  const double angle = std::numbers::pi / (n + 1);
  std::vector<double> exact, source;
  for (int y = 1; y <= n; ++y) {
    for (int x = 1; x <= n; ++x) {
      exact.push_back(std::sin(angle * y) * std::sin(angle * x) / 2);
      source.push_back(4 * (1 - std::cos(angle)) * exact.back() + std::pow(exact.back(), 3));
    }
  }

  const gl::Context context;
  const gl::Array<double, 2> f(context, {n, n}, source), u(context, {n, n}), residual(context, {n, n}),
      step(context, {n, n});
  const gl::Scalar<double> norm(context);

  // A solver works on 1-D Arrays. The operator reads u whenever it runs, so it is always the current Jacobian.
  const gl::LinearOperator<double> jacobian(
      context, u.size(), [&](gl::Sequence& steps, const auto& v, const auto& product) {
        steps.for_each("jacobian", gl::all(u), Jacobian{}, u, v.reshape({n, n}), product.reshape({n, n}));
      });
  const gl::Cg cg(jacobian, {.relative_tolerance = 1e-3});

  const auto measure = [&](gl::Sequence& steps) {
    steps.reduce("residual", gl::all(u), gl::norm_into(norm), Residual{}, u, f, residual);
  };
  gl::Program newton(context, [&](gl::Sequence& steps) {
    steps.fill(u, 0);
    measure(steps);  // loop_while tests before its first iteration
    steps.loop_while("newton", norm > 1e-11, {.max_iterations = 30}, [&](gl::Sequence& body) {
      body.fill(step, 0);
      const gl::Loop solve = cg.append_to(body, residual.flatten(), step.flatten());
      body.break_if(!solve.converged(), gl::StopReason::breakdown);
      body.for_each(
          "update", gl::all(u), [] GRAPHLOOP_FUNCTION(int y, int x, In by, Out v) { v(y, x) += by(y, x); }, step, u);
      measure(body);
    });
  });
  const gl::Report report = newton.run();  // one graph launch, for both loops

  const std::vector<double> field = u.to_host();
  gl::io::write_colour_map("newton_cg.png", n, n, field);
  double error = 0;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const double miss = std::abs(field[i] - exact[i]);
    error = std::isnan(miss) ? miss : std::max(error, miss);
  }
  std::cout << report << "largest error: " << error << '\n';
  return report.success() && error < 1e-9 ? 0 : 1;
}
