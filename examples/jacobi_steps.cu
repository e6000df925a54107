// The plate of jacobi.cu, written as general steps: a loop around a reduction and a swap.
#include <iostream>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/io/image.hpp>
namespace gl = graphloop;

int main() {
  constexpr gl::Index n = 65;
  std::vector<float> plate(n, 100.0f);  // the hot edge
  plate.resize(n * n);
  const gl::Context context;  // the GPU if there is one, otherwise the CPU
  const gl::DoubleBuffer<float, 2> u(context, {n, n}, plate);
  const gl::Scalar<float> change(context);

  const auto sweep = [] GRAPHLOOP_FUNCTION(int y, int x, gl::View<const float, 2> from, gl::View<float, 2> to) {
    const float value = 0.25f * (from(y - 1, x) + from(y + 1, x) + from(y, x - 1) + from(y, x + 1));
    to(y, x) = value;
    return fabsf(value - from(y, x));
  };
  gl::Program jacobi(context, [&](gl::Sequence& steps) {
    steps.loop_until("jacobi", change < 1e-5f, {.max_iterations = 100'000}, [&](gl::Sequence& body) {
      body.reduce("sweep", gl::interior(u), gl::max_into(change), sweep, u.current(), u.next());
      body.swap(u);
    });
  });
  std::cout << jacobi.run();  // one graph launch; prints the iterations, and why they stopped
  std::cout << "centre: " << u.to_host()[n * n / 2] << '\n';
  gl::io::write_colour_map("jacobi_steps.png", n, n, u.to_host());
}
