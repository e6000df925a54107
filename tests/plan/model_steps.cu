#include <graphloop/graphloop.cuh>

#include "translation.hpp"

namespace graphloop::model {
namespace {

constexpr unsigned block_threads = 256;

struct Mix {
  GRAPHLOOP_FUNCTION void operator()(Index i, View<Cell> to, View<const Cell> from, int salt) const {
    to(i) = mixed(to(i), from(to.extent(0) - 1 - i), salt);
  }
};

template <class Salt>
__global__ void mix_kernel(Guard guard, View<Cell> to, View<const Cell> from, const Salt* salt) {
  if (guard.skip()) return;
  if (const Index i = blockIdx.x * block_threads + threadIdx.x; i < to.extent(0))
    Mix{}(i, to, from, static_cast<int>(*salt));
}

__global__ void mix_by_value_kernel(View<Cell> to, int salt, View<const Cell> from) {
  for (Index i = blockIdx.x * block_threads + threadIdx.x; i < to.extent(0); i += Index{gridDim.x} * block_threads)
    Mix{}(i, to, from, salt);
}

struct ShareOfSum {
  GRAPHLOOP_FUNCTION int operator()(Index i, View<const Cell> cells) const {
    return share_of_sum(i, cells.extent(0), cells(i));
  }
};

struct SharesOfBoth {
  GRAPHLOOP_FUNCTION void operator()(Index i, View<const Cell> cells, Sum<int>& sum, Max<float>& largest) const {
    sum.add(share_of_sum(i, cells.extent(0), cells(i)));
    largest.add(share_of_max(i, cells.extent(0), cells(i)));
  }
};

struct Step {
  GRAPHLOOP_FUNCTION void operator()(int& target, Index salt) const { target = stepped(target, salt); }
};

}  // namespace

template <class Salt>
void append_mix(Sequence& steps, Statement::Kind kind, const Array<Cell>& to, const Array<Cell>& from,
                const Scalar<const Salt>& salt) {
  const LaunchShape shape{static_cast<unsigned>(to.size() / block_threads + 1), block_threads};
  if (kind == Statement::Kind::mix_on_host) {
    const auto mix_all = [](View<Cell> target, View<const Cell> source, int value) {
      for (Index i = 0; i < target.extent(0); ++i) Mix{}(i, target, source, value);
    };
    steps.host("mix", mix_all, to, from, salt);
  } else if (kind == Statement::Kind::mix_in_live_grid && !steps.context().on_gpu()) {
    steps.when("any", salt > 0, [&](Sequence& then) { append_mix(then, Statement::Kind::mix, to, from, salt); });
  } else if (kind == Statement::Kind::mix || !steps.context().on_gpu()) {
    steps.for_each("mix", all(to), Mix{}, to, from, salt);
  } else if (kind == Statement::Kind::mix_launched) {
    steps.launch("mix", mix_kernel<Salt>, shape, Guard(), to, from, salt);
  } else if (kind == Statement::Kind::mix_guarded) {
    steps.launch("mix", mix_kernel<Salt>, shape, guard, to, from, salt);
  } else if (kind == Statement::Kind::mix_by_value) {
    steps.launch("mix", mix_by_value_kernel, shape, to, salt, from);
  } else if (kind == Statement::Kind::mix_in_live_grid) {
    steps.launch("mix", mix_by_value_kernel, {salt, block_threads}, to, salt, from);
  } else {
    const auto enqueue = [=](cudaStream_t stream, View<Cell> target, View<const Cell> source, const Salt* value,
                             int* spare) {
      if (kind == Statement::Kind::mix_with_memset) testing::require(cudaMemsetAsync(spare, 0, sizeof(int), stream));
      mix_kernel<<<shape.grid, shape.block, 0, stream>>>(Guard(), target, source, value);
    };
    steps.capture("mix", enqueue, to, from, salt, out(Scalar<int>(steps.context())));
  }
}

template <class Salt>
void append_step(Sequence& steps, const Scalar<int>& target, const Scalar<const Salt>& salt) {
  steps.compute("step", Step{}, out(target), salt);
}

void append_summary(Sequence& steps, const Array<Cell>& cells, const Scalar<int>& sum, const Scalar<float>* largest) {
  if (largest) {
    steps.for_each("summarize", all(cells), SharesOfBoth{}, cells, sum_into(sum), max_into(*largest));
  } else {
    steps.reduce("summarize", all(cells), sum_into(sum), ShareOfSum{}, cells);
  }
}

template void append_mix(Sequence&, Statement::Kind, const Array<Cell>&, const Array<Cell>&, const Scalar<const int>&);
template void append_mix(Sequence&, Statement::Kind, const Array<Cell>&, const Array<Cell>&,
                         const Scalar<const Index>&);
template void append_step(Sequence&, const Scalar<int>&, const Scalar<const int>&);
template void append_step(Sequence&, const Scalar<int>&, const Scalar<const Index>&);

}  // namespace graphloop::model
