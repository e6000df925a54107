// One program for each OpenMP thread. Each context has a stream of its own, so the loops share the GPU.
#include <cmath>
#include <iostream>
#include <numeric>
#include <vector>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

namespace {

// One step of Newton's method for x^degree = a, which returns the relative change.
struct NewtonStep {
  int degree;

  GRAPHLOOP_FUNCTION double operator()(int i, gl::View<const double> a, gl::View<double> x) const {
    double power = 1;
    for (int k = 0; k < degree; ++k) power *= x(i);
    const double change = (1 - a(i) / power) / degree;
    x(i) -= change * x(i);
    return fabs(change);
  }
};

std::vector<double> roots_of(const std::vector<double>& numbers, int degree) {
  const gl::Context context;
  const gl::Array<double> a(context, numbers.size(), numbers);
  const gl::Array<double> x(context, numbers.size(), numbers);
  const gl::Scalar<double> change(context);

  gl::Program newton(context, [&](gl::Sequence& steps) {
    steps.loop_until("newton", change < 1e-14, {.max_iterations = 1000}, [&](gl::Sequence& body) {
      body.reduce("step", gl::all(x), gl::max_into(change), NewtonStep{degree}, a, x);
    });
  });
  newton.run();
  return x.to_host();
}

}  // namespace

int main() {
  std::vector<double> numbers(10'000);
  std::iota(numbers.begin(), numbers.end(), 1.0);

  int wrong = 0;
#pragma omp parallel for num_threads(4) reduction(+ : wrong)
  for (int degree = 2; degree <= 5; ++degree) {
    const std::vector<double> roots = roots_of(numbers, degree);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      wrong += !(std::abs(roots[i] - std::pow(numbers[i], 1.0 / degree)) < 1e-12);
    }
  }
  std::cout << "wrong roots: " << wrong << '\n';
  return wrong == 0 ? 0 : 1;
}
