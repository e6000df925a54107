// A step whose every task is shared by a team of neighbouring threads, written once for the GPU and the CPU.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include <graphloop/error.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop {

/// The threads in a block of for_each_team.
inline constexpr int team_block_threads = 256;

/// The threads that share a task, which are called its lanes. On the GPU they are a power of two up to a warp, or a
/// whole block. On the CPU a team is one lane, so share out work by size() and not by `Lanes`. Inside a team, make a
/// smaller `Team<N>{}` to stand for the N neighbouring lanes that this thread is among.
template <int Lanes>
class Team {
  static_assert(std::has_single_bit(unsigned{Lanes}) && (Lanes <= 32 || Lanes == team_block_threads),
                "graphloop: a team has 1, 2, 4, 8, 16, 32 or team_block_threads lanes");

 public:
  Team() = default;
  GRAPHLOOP_FUNCTION explicit Team(double* scratch) : scratch_(scratch) {}

  /// The memory that the lanes share for this task: see TeamTasks.
  GRAPHLOOP_FUNCTION double* scratch() const { return scratch_; }

  /// Every lane must call sum() or max(), and the first lane gets the result. The order of the terms is fixed. A team
  /// that is a whole block must sync() between two calls.
  template <class T>
  GRAPHLOOP_FUNCTION T sum(T value) const {
    return reduce(value, cuda::std::plus<>{});
  }
  template <class T>
  GRAPHLOOP_FUNCTION T max(T value) const {
    return reduce(value, [](T first, T second) { return first < second ? second : first; });
  }

  /// Works as sum() does, where all the teams of a warp call it together. CUB would make them take turns.
  template <class T>
  GRAPHLOOP_FUNCTION T sum_in_step(T value) const
    requires(Lanes <= 32)
  {
#ifdef __CUDA_ARCH__
    for (int distance = Lanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
#endif
    return value;
  }

#ifdef __CUDA_ARCH__
  GRAPHLOOP_FUNCTION static constexpr int size() { return Lanes; }
  GRAPHLOOP_FUNCTION int lane() const { return static_cast<int>(threadIdx.x % Lanes); }

  /// Waits for every lane, after which each sees what the others have written.
  GRAPHLOOP_FUNCTION void sync() const {
    if constexpr (Lanes == team_block_threads) {
      __syncthreads();
    } else {
      __syncwarp(~0U >> (32 - Lanes) << (threadIdx.x % 32 / Lanes * Lanes));
    }
  }
#else
  GRAPHLOOP_FUNCTION static constexpr int size() { return 1; }
  GRAPHLOOP_FUNCTION int lane() const { return 0; }
  GRAPHLOOP_FUNCTION void sync() const {}
#endif

 private:
  template <class T, class Operation>
  GRAPHLOOP_FUNCTION static T reduce(T value, [[maybe_unused]] Operation operation) {
#ifdef __CUDA_ARCH__
    using Reduce = std::conditional_t<(Lanes > 32), cub::BlockReduce<T, Lanes>, cub::WarpReduce<T, Lanes>>;
    __shared__ typename Reduce::TempStorage storage;  // Within a warp CUB shuffles, and this is empty.
    if constexpr (Lanes > 1) return Reduce(storage).Reduce(value, operation);
#endif
    return value;
  }

  double* scratch_ = nullptr;
};

/// The work of a for_each_team step. A plain count converts to it.
struct TeamTasks {
  TeamTasks(Index tasks, std::size_t scratch = 0) : count(tasks), scratch_doubles(scratch) {}

  Index count;
  /// The length of Team::scratch(), which is shared memory on the GPU. A task finds anything in it.
  std::size_t scratch_doubles;
};

namespace detail {

template <class Function, class Parameters = ParametersOf<Function>>
struct TeamKernel {
  static_assert(never<Function>, "graphloop: the callable must begin with (Index task, Team<Lanes> team)");
};

template <class Function, int Lanes, class... Parameters>
struct TeamKernel<Function, Types<Index, Team<Lanes>, Parameters...>> {
  static constexpr int block_threads = team_block_threads;
  /// The default allows 80 registers, with which the projectors overlap their loads in double too.
  static constexpr int min_blocks = detail::min_blocks<Function> > 0 ? detail::min_blocks<Function> : 3;
  /// Tasks take unequal times, and blocks that start late even that out. It saves a tenth of a large reconstruction.
  static constexpr Index most_waves = 8;
  static constexpr Index teams_per_block = block_threads / Lanes;

  Function function;
  TeamTasks tasks;

  const Function& captures() const { return function; }
  KernelShape shape(const Occupancy& occupancy) const {
    const Index blocks = (tasks.count + teams_per_block - 1) / teams_per_block;
    const Index most = teams_per_block == 1 ? INT32_MAX : most_waves * occupancy.resident_blocks();
    if (teams_per_block == 1 && blocks > most) throw UsageError("teams of a whole block take up to 2^31 - 1 tasks.");
    return {static_cast<unsigned>(std::min(blocks, most)), teams_per_block * tasks.scratch_doubles * sizeof(double),
            tasks.count};
  }

  __device__ __forceinline__ void on_device(Parameters... parameters) const {
    extern __shared__ double team_scratch[];
    if constexpr (teams_per_block == 1) {
      // A loop would make the compiler hold what all tasks share in registers, which large tasks cannot spare.
      function(blockIdx.x, Team<Lanes>(team_scratch), parameters...);
    } else {
      const Team<Lanes> team(team_scratch + threadIdx.x / Lanes * tasks.scratch_doubles);
      const Index stride = gridDim.x * teams_per_block;
#pragma unroll 1
      for (Index task = blockIdx.x * teams_per_block + threadIdx.x / Lanes; task < tasks.count; task += stride) {
        function(task, team, parameters...);
        if (tasks.scratch_doubles > 0) team.sync();
      }
    }
  }

  void on_host(Index begin, Index end, Parameters... parameters) const {
    std::vector<double> scratch(tasks.scratch_doubles);
    for (Index task = begin; task < end; ++task) function(task, Team<Lanes>(scratch.data()), parameters...);
  }
};

}  // namespace detail

/// Appends one step in which each lane of a team calls `function(Index task, Team<Lanes> team, arguments...)`, for
/// every task. The arguments are those of any portable step. The function may have a `min_blocks`, as a Kernel may.
template <class Function, class... Arguments>
void for_each_team(Sequence& steps, std::string_view name, const TeamTasks& tasks, Function function,
                   const Arguments&... arguments) {
  steps.kernel(name, detail::TeamKernel<Function>{std::move(function), tasks}, arguments...);
}

}  // namespace graphloop
