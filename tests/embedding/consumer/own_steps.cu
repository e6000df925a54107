// Compiles a step of its own, which needs C++20 and extended lambdas from graphloop's target.
#include <iostream>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

int main() {
  const gl::Context context;
  const gl::Array<float> values(context, 100);
  const gl::Scalar<float> total(context);
  values.fill(1);

  gl::Program halve(context, [&](gl::Sequence& steps) {
    steps.loop_until("halve", total < 1, {.max_iterations = 100}, [&](gl::Sequence& body) {
      body.reduce(
          "sum", gl::all(values), gl::sum_into(total),
          [] GRAPHLOOP_FUNCTION(int i, gl::View<float> x) { return x(i) /= 2; }, values);
    });
  });
  const gl::Report report = halve.run();
  std::cout << report;
  return report.iterations == 7 && total.to_host() == 100.0f / 128 ? 0 : 1;
}
