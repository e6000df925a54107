#include <utility>

#include <thrust/device_vector.h>

#include "framework/steps/thrust_vector.hpp"

namespace graphloop::testing {

std::vector<int> through_device_vector(const Context& context, const std::vector<int>& values,
                                       const std::function<void(const Array<int>&, const Array<const int>&)>& use) {
  thrust::device_vector<int> vector(values.begin(), values.end());
  use(Array<int>::wrap(context, vector), Array<const int>::wrap(context, std::as_const(vector)));
  std::vector<int> result(values.size());
  thrust::copy(vector.begin(), vector.end(), result.begin());
  return result;
}

}  // namespace graphloop::testing
