// Reduces, then uses the result in every block: the power method divides a vector by its own norm, with no grid-wide
// barrier and no visit to the host.
#include <cmath>
#include <iostream>
#include <numbers>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

namespace {

constexpr int n = 2000;

// One row of y = Ax, where A(i, j) = min(i, j) + 1. A named function object works wherever a lambda does, and is much
// faster on the CPU.
struct Multiply {
  GRAPHLOOP_FUNCTION double operator()(int i, gl::View<const double> x, gl::View<double> y) const {
    double sum = 0;
    for (int j = 0; j < n; ++j) sum += ((i < j ? i : j) + 1) * x(j);
    y(i) = sum;
    return sum;
  }
};

}  // namespace

int main() {
  const gl::Context context;
  const gl::Array<double> vector(context, n);
  const gl::Array<double> product(context, n);
  const gl::Scalar<double> length(context);

  gl::Program power_method(context, [&](gl::Sequence& steps) {
    steps.fill(vector, 1.0);
    steps.repeat("power", 20, [&](gl::Sequence& body) {
      body.reduce("multiply", gl::all(vector), gl::norm_into(length), Multiply{}, vector, product);
      body.for_each(
          "normalise", gl::all(vector),
          []
          GRAPHLOOP_FUNCTION(int i, gl::View<const double> y, double norm, gl::View<double> x) { x(i) = y(i) / norm; },
          product, length, vector);
    });
  });
  std::cout << power_method.run();

  // This matrix's eigenvalues and eigenvectors are known in closed form.
  const double angle = std::numbers::pi / (2 * n + 1);
  const double exact = 0.25 / std::pow(std::sin(angle / 2), 2);
  const double eigenvalue = length.to_host();
  bool correct = std::abs(eigenvalue / exact - 1) < 1e-12;
  for (int i = 0; const double entry : vector.to_host()) {
    correct &= std::abs(entry - 2 * std::sin(++i * angle) / std::sqrt(2 * n + 1)) < 1e-12;
  }
  std::cout << "largest eigenvalue: " << eigenvalue << " (exactly " << exact << ")\n";
  return correct ? 0 : 1;
}
