// Images on the host, and a way through the diffusion solver and back.
#pragma once

#include <vector>

#include <graphloop/solvers/perona_malik.hpp>

namespace graphloop::testing {

struct Picture {
  Index height;
  Index width;
  std::vector<double> pixels;
};

template <class Real = double>
std::vector<double> diffuse(const Context& context, const Picture& picture, const PeronaMalikOptions& options) {
  const DoubleBuffer<Real, 2> u(context, {picture.height, picture.width});
  u.current().assign(std::vector<Real>(picture.pixels.begin(), picture.pixels.end()));
  PeronaMalik<Real>(options).solve(u);
  const std::vector<Real> result = u.to_host();
  return {result.begin(), result.end()};
}

}  // namespace graphloop::testing
