// Solves Laplace's equation on a plate with one hot edge, iterating on the device until the field stops changing.
#include <algorithm>
#include <iostream>
#include <vector>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

int main() {
  constexpr int n = 65;
  std::vector<float> plate(std::size_t{n} * n, 0.0f);
  std::fill_n(plate.begin(), n, 100.0f);

  const gl::Context context;  // the GPU if there is one, otherwise the CPU
  const gl::DoubleBuffer<float, 2> u(context, {n, n});
  u.assign(plate);
  const gl::Scalar<float> change(context);

  gl::Program jacobi(context, [&](gl::Sequence& steps) {
    steps.loop_until("jacobi", change < 1e-5f, {.max_iterations = 100'000}, [&](gl::Sequence& body) {
      body.reduce(
          "sweep", gl::interior(u), gl::max_into(change),
          [] GRAPHLOOP_FUNCTION(int y, int x, gl::View<const float, 2> from, gl::View<float, 2> to) {
            const float value = 0.25f * (from(y - 1, x) + from(y + 1, x) + from(y, x - 1) + from(y, x + 1));
            to(y, x) = value;
            return fabsf(value - from(y, x));
          },
          u.current(), u.next());
      body.swap(u);
    });
  });

  const gl::Report report = jacobi.run();  // one graph launch
  std::cout << report << "centre: " << u.to_host()[n * n / 2] << '\n';
  return report.success() ? 0 : 1;
}
