// A set of texture features under the names that the reference table gives them.
#pragma once

#include <map>
#include <string>

#include <graphloop/solvers/haralick_texture.hpp>

namespace graphloop::testing {

using NamedFeatures = std::map<std::string, double>;

inline NamedFeatures by_name(const TextureFeatures& features) {
  return {{"pairs", static_cast<double>(features.pairs)},
          {"mean", features.mean},
          {"angular_second_moment", features.angular_second_moment},
          {"energy", features.energy},
          {"contrast", features.contrast},
          {"homogeneity", features.homogeneity},
          {"variance", features.variance},
          {"correlation", features.correlation},
          {"cluster_shade", features.cluster_shade},
          {"cluster_prominence", features.cluster_prominence},
          {"max_probability", features.max_probability},
          {"entropy", features.entropy}};
}

}  // namespace graphloop::testing
