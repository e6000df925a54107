// Views are checked here and in no other file, so the tests also show that the two kinds of code link together.
#define GRAPHLOOP_CHECK_BOUNDS

#include <graphloop/graphloop.cuh>

#include "framework/steps/small_steps.hpp"

namespace graphloop::testing {
namespace {

struct Increment {
  GRAPHLOOP_FUNCTION void operator()(int& counter) const { ++counter; }
};

struct Add {
  GRAPHLOOP_FUNCTION void operator()(Index& total, Index amount) const { total += amount; }
};

struct Mark {
  int digit;
  GRAPHLOOP_FUNCTION void operator()(Index& trace) const { trace = 10 * trace + digit; }
};

struct RecordMultiples {
  GRAPHLOOP_FUNCTION void operator()(Recorder history, double value) const {
    history.add(value);
    const double others[] = {2 * value, 3 * value};
    history.add(others, 2);
  }
};

struct Compare {
  GRAPHLOOP_FUNCTION void operator()(double left, const double* right, int* sign) const {
    *sign = static_cast<int>(left > *right) - static_cast<int>(left < *right);
  }
};

struct Mix {
  GRAPHLOOP_FUNCTION void operator()(int i, View<const int> from, View<int> to) const { to(i) = mixed(from(i), to(i)); }
};

struct MixRows {
  GRAPHLOOP_FUNCTION void operator()(int i, View<int> from, View<int> to) const { to(i) = mixed(from(i), to(i)); }
};

struct Share {
  GRAPHLOOP_FUNCTION double operator()(int i, View<const double> values) const {
    return values(i) / static_cast<double>(values.size());
  }
};

struct Subtract {
  GRAPHLOOP_FUNCTION void operator()(int i, double* values, double amount) const { values[i] -= amount; }
};

struct WriteAt {
  GRAPHLOOP_FUNCTION void operator()(int* array, Index index) const { array[index] = 1; }
};

struct ReadAt {
  GRAPHLOOP_FUNCTION void operator()(View<const int, 2> array, Index y, Index x, int& value) const {
    value = array(y, x);
  }
};

struct ReadAddress {
  const int* address;
  GRAPHLOOP_FUNCTION void operator()(int& value) const { value = *address; }
};

struct Dot {
  static constexpr int block_threads = 96;
  static constexpr int min_blocks = 2;

  KernelShape launch;

  KernelShape shape(const Occupancy& /*occupancy*/) const { return launch; }

  __device__ void on_device(View<const double> x, View<const double> y, Sum<double>& total) const {
    extern __shared__ double products[];
    const Index block = (Index{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const Index stride = Index{gridDim.x} * gridDim.y * gridDim.z * block_threads;
    const Index first = block * block_threads + threadIdx.x;
    if (first >= x.extent(0)) return;
    volatile double& product = products[launch.shared_bytes / sizeof(double) - 1 - threadIdx.x];
    for (Index i = first; i < x.extent(0); i += stride) {
      product = x(i) * y(i);
      total.add(product);
    }
  }

  void on_host(Index begin, Index end, View<const double> x, View<const double> y, Sum<double>& total) const {
    for (Index i = begin; i < end; ++i) total.add(x(i) * y(i));
  }
};

}  // namespace

void increment(Sequence& steps, const Scalar<int>& counter) { steps.compute("increment", Increment{}, out(counter)); }

void add(Sequence& steps, const Scalar<Index>& total, const Scalar<const Index>& amount) {
  steps.compute("add", Add{}, out(total), amount);
}

void remainder(Sequence& steps, const Scalar<int>& value, const Scalar<int>& divisor, const Scalar<int>& rest) {
  steps.compute(
      "remainder", [] GRAPHLOOP_FUNCTION(int a, int b, int& result) { result = a % b; }, value, divisor, out(rest));
}

void narrow_product(Sequence& steps, const Scalar<const Index>& value, const Scalar<double>& factor,
                    const Scalar<double>& product) {
  const auto multiply = [] GRAPHLOOP_FUNCTION(int whole, float real, double& result) { result = whole * double{real}; };
  steps.compute("narrow_product", multiply, value, factor, out(product));
}

void scale(Sequence& steps, const Scalar<double>& value, double factor) {
  steps.compute("scale", [factor] GRAPHLOOP_FUNCTION(double& scaled) { scaled *= factor; }, out(value));
}

void mark(Sequence& steps, const Scalar<Index>& trace, int digit) { steps.compute("mark", Mark{digit}, out(trace)); }

void record_multiples(Sequence& steps, const History& history, const Scalar<const Index>& value) {
  steps.compute("record_multiples", RecordMultiples{}, history, value);
}

void compare(Sequence& steps, const Scalar<double>& left, const Scalar<double>& right, const Scalar<int>& sign) {
  steps.compute("compare", Compare{}, left, right, out(sign));
}

void mix(Sequence& steps, const Array<const int>& from, const Array<int>& to) {
  steps.for_each("mix", all(to), Mix{}, from, to);
}

void mix_rows(Sequence& steps, const Array<int, 2>& table, const Position& from, const Position& to) {
  steps.for_each("mix_rows", range(table.extent(1)), MixRows{}, row(table, from), row(table, to));
}

void subtract_mean(Sequence& steps, const Array<double>& values, const Scalar<double>& mean) {
  steps.reduce("mean", all(values), sum_into(mean), Share{}, values);
  steps.for_each("subtract_mean", all(values), Subtract{}, values, mean);
}

void write_at(Sequence& steps, const Array<int>& array, Index index) {
  steps.compute("write_at", WriteAt{}, array, index);
}

void read_at(Sequence& steps, const Array<int, 2>& array, Index y, Index x, const Scalar<int>& value) {
  steps.compute("read_at", ReadAt{}, array, y, x, out(value));
}

void read_address(Sequence& steps, const int* address, const Scalar<int>& value) {
  steps.compute("read_address", ReadAddress{address}, out(value));
}

void dot(Sequence& steps, const Array<double>& x, const Array<double>& y, const Scalar<double>& result, dim3 grid,
         std::size_t shared_bytes) {
  steps.kernel("dot", Dot{{grid, shared_bytes, x.size()}}, x, y, sum_into(result));
}

}  // namespace graphloop::testing
