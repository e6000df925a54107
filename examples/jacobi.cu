// Relaxes a plate with one hot edge until no cell changes by more than a tolerance. The README quotes this program.
#include <iostream>
#include <vector>

#include <graphloop/graphloop.cuh>
#include <graphloop/io/image.hpp>
#include <graphloop/kernels/stencil.cuh>
namespace gl = graphloop;

int main() {
  constexpr gl::Index n = 65;
  std::vector<float> plate(n, 100.0f);  // the hot edge
  plate.resize(n * n);
  const gl::Context context;  // the GPU if there is one, otherwise the CPU
  const gl::DoubleBuffer<float, 2> u(context, {n, n}, plate);

  const auto mean = [] GRAPHLOOP_FUNCTION(const gl::StarStencil<float, 2>& t) {
    return 0.25f * (t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1));
  };
  gl::Program jacobi(context, [&](gl::Sequence& steps) {
    gl::relax_until(steps, "jacobi", u, {.tolerance = 1e-5, .max_iterations = 100'000, .boundary = gl::Boundary::keep},
                    mean);
  });
  std::cout << jacobi.run();  // one graph launch; prints the iterations, and why they stopped
  std::cout << "centre: " << u.to_host()[n * n / 2] << '\n';
  gl::io::write_colour_map("jacobi.png", n, n, u.to_host());
}
