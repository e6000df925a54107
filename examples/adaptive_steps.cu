// Adaptive time stepping: the device accepts or rejects each step, and chooses the size of the next.
#include <cmath>
#include <iostream>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

namespace {

constexpr int n = 1000;
constexpr double start_value = 0.01;
constexpr double duration = 2;
constexpr double tolerance = 1e-8;

// Population i follows the logistic equation at a rate of its own.
GRAPHLOOP_FUNCTION double rate(int i) { return 1 + 9.0 * i / n; }
GRAPHLOOP_FUNCTION double slope(int i, double y) { return rate(i) * y * (1 - y); }

// One step of the Bogacki-Shampine method, which returns its estimate of the error.
struct Attempt {
  GRAPHLOOP_FUNCTION double operator()(int i, double dt, gl::View<const double> from, gl::View<double> to) const {
    const double k1 = slope(i, from(i));
    const double k2 = slope(i, from(i) + dt * k1 / 2);
    const double k3 = slope(i, from(i) + dt * k2 * 3 / 4);
    to(i) = from(i) + dt * (2 * k1 + 3 * k2 + 4 * k3) / 9;
    const double k4 = slope(i, to(i));
    return fabs(dt * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * k4) / 72);
  }
};

// Aims a little under the tolerance, changes the step at most fivefold, and never steps past the end.
struct Resize {
  GRAPHLOOP_FUNCTION void operator()(double error, double remaining, double& dt) const {
    const double factor = fmin(fmax(0.9 * cbrt(tolerance / error), 0.2), 5.0);
    dt = fmin(dt * factor, remaining);
  }
};

}  // namespace

int main() {
  const gl::Context context;
  const gl::DoubleBuffer<double> y(context, n);
  y.fill(start_value);
  const gl::Scalar<double> remaining(context, duration), dt(context, duration / 4), error(context);
  const gl::Scalar<int> rejections(context);

  gl::Program integrate(context, [&](gl::Sequence& steps) {
    steps.loop_while("time", remaining > 0, {.max_iterations = 10'000}, [&](gl::Sequence& body) {
      body.reduce("attempt", gl::all(y), gl::max_into(error), Attempt{}, dt, y.current(), y.next());
      body.when(
          "accurate", error <= tolerance,
          [&](gl::Sequence& accept) {
            accept.swap(y);
            accept.compute(
                "advance", [] GRAPHLOOP_FUNCTION(double step, double& left) { left -= step; }, dt, gl::out(remaining));
          },
          [&](gl::Sequence& reject) {  // With no swap, the attempt is forgotten.
            reject.compute("count", [] GRAPHLOOP_FUNCTION(int& count) { ++count; }, gl::out(rejections));
          });
      body.compute("resize", Resize{}, error, remaining, gl::out(dt));
    });
  });

  const gl::Report report = integrate.run();
  const int rejected = rejections.to_host();
  std::cout << report << "rejected steps: " << rejected << '\n';

  bool correct = report.success() && rejected > 0;
  for (int i = 0; const double value : y.to_host()) {
    const double exact = 1 / (1 + (1 / start_value - 1) * std::exp(-rate(i++) * duration));
    correct &= std::abs(value - exact) < 1e-6;
  }
  return correct ? 0 : 1;
}
