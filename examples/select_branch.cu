// Compares, then selects a branch on the device: bisection finds a threshold with a given number of values below it.
#include <algorithm>
#include <iostream>
#include <random>
#include <vector>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

int main() {
  constexpr int n = 100'000;
  constexpr int wanted = 31'415;
  std::vector<double> samples(n);
  std::mt19937 engine(1);
  std::ranges::generate(samples, [&] { return std::uniform_real_distribution<double>(0, 1)(engine); });

  const gl::Context context;
  const gl::Array<double> values(context, n, samples);
  const gl::Scalar<double> low(context, 0), high(context, 1), threshold(context);
  const gl::Scalar<int> below(context), order(context);

  gl::Program bisection(context, [&](gl::Sequence& steps) {
    steps.loop_until("bisect", order == 0, {.max_iterations = 64}, [&](gl::Sequence& body) {
      body.compute(
          "halve", [] GRAPHLOOP_FUNCTION(double a, double b, double& middle) { middle = (a + b) / 2; }, low, high,
          gl::out(threshold));
      body.reduce(
          "count", gl::all(values), gl::sum_into(below),
          [] GRAPHLOOP_FUNCTION(int i, gl::View<const double> x, double limit) { return x(i) < limit ? 1 : 0; }, values,
          threshold);
      body.compute(
          "compare", [] GRAPHLOOP_FUNCTION(int count, int& sign) { sign = (count > wanted) - (count < wanted); }, below,
          gl::out(order));
      body.select("narrow", order,
                  {{-1, [&](gl::Sequence& too_few) { too_few.copy(threshold, low); }},
                   {+1, [&](gl::Sequence& too_many) { too_many.copy(threshold, high); }}});
    });
  });

  const gl::Report report = bisection.run();
  const double found = threshold.to_host();
  const auto counted = std::ranges::count_if(samples, [&](double sample) { return sample < found; });
  std::cout << report << counted << " of " << n << " values lie below " << found << '\n';
  return report.success() && counted == wanted ? 0 : 1;
}
