// The loops that people write without graphloop, each as fast as we could make it.
#include <memory>

#include <cooperative_groups.h>

#include "sweep.cuh"

namespace graphloop::bench::loops {
namespace {

struct State {
  float norms[4];  ///< Iteration k adds to norms[k % 4].
  float tolerance;
  int iteration;
  unsigned arrived;
};

template <NormKind Norm>
__host__ __device__ bool is_converged(float total, float tolerance) {
  return (Norm == NormKind::max ? total : sqrtf(total)) < tolerance;
}

/// Other blocks wrote it, so the load must not come from this multiprocessor's cache.
__device__ float norm_of(const volatile State* state, int iteration) { return state->norms[iteration % 4]; }

std::shared_ptr<State> make_state() {
  State* state = nullptr;
  require(cudaMalloc(&state, sizeof(State)));
  require(cudaMemset(state, 0, sizeof(State)));
  return {state, cudaFree};
}

template <NormKind Norm, int Rows>
void launch_sweep(const Problem& problem, int blocks, State* state, int k, bool dependent) {
  launch(sweep_kernel<Norm, Rows>, blocks, sweep_threads, problem.stream, dependent,
         k % 2 ? problem.second : problem.first, k % 2 ? problem.first : problem.second, problem.side,
         state->norms + k % 4, state->norms + (k + 1) % 4);
}

template <NormKind Norm>
__device__ void decide(State* state, int cap, cudaGraphConditionalHandle loop) {
  const int k = state->iteration;
  const bool goes_on = !is_converged<Norm>(norm_of(state, k), state->tolerance) && k + 1 < cap;
  state->iteration = goes_on ? k + 1 : 0;
  cudaGraphSetConditional(loop, goes_on);
}

template <NormKind Norm>
__global__ void decide_kernel(State* state, int cap, cudaGraphConditionalHandle loop) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  decide<Norm>(state, cap, loop);
}

/// With `decides`, the last block to finish makes the test, so the trip is one kernel.
template <NormKind Norm, int Rows>
__global__ void __launch_bounds__(sweep_threads)
    trip_kernel(Problem problem, State* state, bool decides, cudaGraphConditionalHandle loop) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  const int k = state->iteration;
  sweep<Norm, Rows>(k % 2 ? problem.second : problem.first, k % 2 ? problem.first : problem.second, problem.side,
                    state->norms + k % 4, state->norms + (k + 1) % 4);
  if (!decides || threadIdx.x != 0) return;
  __threadfence();
  if (atomicInc(&state->arrived, gridDim.x - 1) == gridDim.x - 1) decide<Norm>(state, problem.iterations, loop);
}

template <NormKind Norm, int Rows>
__global__ void __launch_bounds__(sweep_threads) cooperative_kernel(Problem problem, State* state) {
  const float tolerance = state->tolerance;
  for (int k = 0; k < problem.iterations; ++k) {
    sweep<Norm, Rows>(k % 2 ? problem.second : problem.first, k % 2 ? problem.first : problem.second, problem.side,
                      state->norms + k % 4, state->norms + (k + 1) % 4);
    cooperative_groups::this_grid().sync();
    if (is_converged<Norm>(norm_of(state, k), tolerance)) return;
  }
}

template <NormKind Norm, int Rows>
Work while_node(const Problem& problem, int blocks, bool one_kernel) {
  const auto state = make_state();
  cudaGraph_t graph = nullptr;
  cudaGraphConditionalHandle loop = 0;
  require(cudaGraphCreate(&graph, 0));
  cudaGraph_t body = add_while_node(graph, loop);
  require(cudaStreamBeginCaptureToGraph(problem.stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeThreadLocal));
  launch(trip_kernel<Norm, Rows>, blocks, sweep_threads, problem.stream, false, problem, state.get(), one_kernel, loop);
  if (!one_kernel) launch(decide_kernel<Norm>, 1, 1, problem.stream, true, state.get(), problem.iterations, loop);
  require(cudaStreamEndCapture(problem.stream, &body));
  return graph_launcher(graph, problem.stream, state);
}

}  // namespace

std::vector<Work> host_loops(const Problem& problem, int check_every) {
  const auto state = make_state();
  float* pinned = nullptr;
  require(cudaMallocHost(&pinned, sizeof(float)));
  const std::shared_ptr<float> total(pinned, cudaFreeHost);
  std::vector<Work> tunings;
  for_each_tuning(problem.norm, [&]<NormKind Norm, int Rows>() {
    for (const int blocks : grids_for(sweep_kernel<Norm, Rows>, problem.side, Rows)) {
      tunings.emplace_back([=] {
        for (int k = 0; k < problem.iterations; ++k) {
          launch_sweep<Norm, Rows>(problem, blocks, state.get(), k, false);
          if ((k + 1) % check_every != 0) continue;
          require(cudaMemcpyAsync(total.get(), state->norms + k % 4, sizeof(float), cudaMemcpyDeviceToHost,
                                  problem.stream));
          require(cudaStreamSynchronize(problem.stream));
          if (is_converged<Norm>(*total, 0)) break;
        }
      });
    }
  });
  return tunings;
}

std::vector<Work> one_iteration_while_nodes(const Problem& problem) {
  std::vector<Work> tunings;
  for_each_tuning(problem.norm, [&]<NormKind Norm, int Rows>() {
    for (const int blocks : grids_for(trip_kernel<Norm, Rows>, problem.side, Rows)) {
      for (const bool one_kernel : {false, true})
        tunings.push_back(while_node<Norm, Rows>(problem, blocks, one_kernel));
    }
  });
  return tunings;
}

std::vector<Work> cooperative_kernels(const Problem& problem) {
  const auto state = make_state();
  std::vector<Work> tunings;
  for_each_tuning(problem.norm, [&]<NormKind Norm, int Rows>() {
    const int all = blocks_to_cover(problem.side, Rows);
    const int resident = resident_blocks(cooperative_kernel<Norm, Rows>);
    // Fewer blocks make the barrier cheaper.
    for (const int most : {resident, resident / 2, resident / 4}) {
      if (most != resident && most >= all) continue;
      tunings.emplace_back([problem = problem, state, blocks = static_cast<unsigned>(std::min(all, most))]() mutable {
        State* address = state.get();
        void* arguments[] = {&problem, &address};
        require(cudaLaunchCooperativeKernel(cooperative_kernel<Norm, Rows>, blocks, sweep_threads, arguments, 0,
                                            problem.stream));
        require(cudaStreamSynchronize(problem.stream));
      });
    }
  });
  return tunings;
}

std::vector<Work> flat_graphs(const Problem& problem, bool dependent_launch) {
  const auto state = make_state();
  std::vector<Work> tunings;
  for_each_tuning(problem.norm, [&]<NormKind Norm, int Rows>() {
    for (const int blocks : grids_for(sweep_kernel<Norm, Rows>, problem.side, Rows)) {
      cudaGraph_t graph = nullptr;
      require(cudaStreamBeginCapture(problem.stream, cudaStreamCaptureModeThreadLocal));
      for (int k = 0; k < problem.iterations; ++k)
        launch_sweep<Norm, Rows>(problem, blocks, state.get(), k, dependent_launch && k > 0);
      require(cudaStreamEndCapture(problem.stream, &graph));
      tunings.push_back(graph_launcher(graph, problem.stream, state));
    }
  });
  return tunings;
}

}  // namespace graphloop::bench::loops
