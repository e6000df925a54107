// The typed form of a `kernel` step: the __global__ function around on_device, and the call of on_host.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include <graphloop/detail/binding/compound_binder.hpp>
#include <graphloop/detail/control/prologue.cuh>

namespace graphloop::detail {

template <class Body>
inline constexpr int min_blocks = 0;
template <class Body>
  requires requires { Body::min_blocks; }
inline constexpr int min_blocks<Body> = Body::min_blocks;

/// The most threads that a multiprocessor of the architecture being compiled can hold.
#if __CUDA_ARCH__ == 750
inline constexpr int max_resident_threads = 1024;
#elif (__CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 900) || __CUDA_ARCH__ >= 1100
inline constexpr int max_resident_threads = 1536;
#else
inline constexpr int max_resident_threads = 2048;
#endif

/// The compiler ignores, with a warning, a request for more blocks than a multiprocessor can hold.
template <class Body>
inline constexpr int possible_min_blocks = std::min(min_blocks<Body>, max_resident_threads / Body::block_threads);

/// Notes whether a reduction was given a value that its result cannot hold.
struct FindLostValue {
  Fault& fault;

  template <class T>
  GRAPHLOOP_FUNCTION void operator()(T& local) const {
    if (local.get().lost_value()) fault = Fault::value;
  }
};

/// Does the same on the host, and writes the chunk's partial result.
struct FinishChunk {
  FindLostValue find;
  Index chunk;

  template <class T>
  GRAPHLOOP_FUNCTION void operator()(T& local) const {
    find(local);
    local.sink().partials[chunk] = local.get().partial();
  }
};

/// A kernel that keeps accumulators of its own returns a Fault from on_device and on_host.
template <class Body>
concept ReturnsFault = requires { requires Body::returns_fault; };

/// A kernel that takes the index of its block as the first parameter of on_device, and so can be run in either
/// direction.
template <class Body>
concept CanRunBackwards = requires { requires Body::can_run_backwards; };

/// Returns the block whose work this one does. The partial results keep their order, and so the bits do not change.
template <class Body>
__device__ __forceinline__ uint3 block_of(const Prologue& prologue) {
  if (!CanRunBackwards<Body> || !prologue.backwards) return blockIdx;
  return {blockIdx.x, gridDim.y - 1 - blockIdx.y, gridDim.z - 1 - blockIdx.z};
}

/// Combines each of the `Sinks` reductions over the block, and writes the block's partial results.
template <int Sinks, int Warps, class... Locals>
__device__ __forceinline__ void write_partials(uint3 block, Locals&... locals) {
  __shared__ Word results[Sinks][Warps];
  // With no store between them, the shuffles of all the reductions overlap.
  Word of_warp[Sinks];
  Word* written = of_warp;
  const Word* read = of_warp;
  const auto reduce_in_warp = [&]<class T>(T& local) {
    *written++ = combine_in_warp(combine_for<typename T::accumulator_type>, local.get().partial());
  };
  const auto share = [&](const auto& local) { results[local.sink().index][threadIdx.x / warp_size] = *read++; };
  const auto write = [&]<class T>(const T& local) {
    const int index = local.sink().index;
    if (static_cast<int>(threadIdx.x) != index % Warps * warp_size) return;
    const Word result = combine_in_thread<combine_for<typename T::accumulator_type>, Warps>(results[index]);
    local.sink().partials[(block.z * gridDim.y + block.y) * gridDim.x + block.x] = result;
  };
  (visit_sinks(locals, reduce_in_warp), ...);
  if (threadIdx.x % warp_size == 0) (visit_sinks(locals, share), ...);
  __syncthreads();
  (visit_sinks(locals, write), ...);
}

template <int Sinks, class Body, class... Locals>
__device__ __forceinline__ void run_body(const Prologue& prologue, const Body& body, Locals... locals) {
  if (const Fault unfit = fault_in(locals...); unfit != Fault::none) {
    if (threadIdx.x == 0 && is_first_block()) report_fault(prologue, unfit, prologue.step);
  } else if (prologue.has_work) {
    Fault fault = Fault::none;
    if constexpr (ReturnsFault<Body>) {
      fault = body.on_device(locals.get()...);
    } else if constexpr (CanRunBackwards<Body>) {
      body.on_device(block_of<Body>(prologue), locals.get()...);
    } else {
      body.on_device(locals.get()...);
    }
    (visit_sinks(locals, FindLostValue{fault}), ...);
    report_fault(prologue, fault, prologue.step);
  }
  if constexpr (Sinks > 0) write_partials<Sinks, Body::block_threads / warp_size>(block_of<Body>(prologue), locals...);
}

template <class Body, class... Bound>
__global__ void __launch_bounds__(Body::block_threads, possible_min_blocks<Body>)
    step_kernel(const __grid_constant__ Prologue prologue, const __grid_constant__ Body body, const Bound... bound) {
  __shared__ Workspace<Prologue> workspace;
  if (!ControlRunner<Body::block_threads, false, Prologue>(prologue, workspace).run()) return;
  run_body<(0 + ... + sinks_in<Bound>)>(prologue, body, Local<Bound>(bound, workspace.slots)...);
}

template <class Body>
struct BodyArgument final : AnyArgument {
  explicit BodyArgument(const Body& given) : body(given) {}
  void* bind(const Invocation& /*invocation*/) override { return &body; }

  Body body;
};

/// All that is compiled for one portable step. It depends on the arguments only through their bound types.
template <class Body, class BoundTypes, class Places = std::make_index_sequence<BoundTypes::size>>
class CompiledStep;

template <class Body, class... Bound, std::size_t... Places>
class CompiledStep<Body, Types<Bound...>, std::index_sequence<Places...>> {
 public:
  /// Makes the step, which still lacks the arguments that follow its body.
  static std::unique_ptr<Step> make(const std::string& name, const Context& context, Body body) {
    const auto* kernel = reinterpret_cast<const void*>(&step_kernel<Body, Bound...>);
    const KernelShape shape = body.shape(Access::make<Occupancy>(context, kernel, Body::block_threads));
    std::unique_ptr<Step> step(new PortableStep(name, kernel, Body::block_threads, shape, on_host));
    step->add_argument(std::unique_ptr<AnyArgument>(new BodyArgument<Body>(body)), sizeof(Body));
    if constexpr (requires { body.captures(); }) {
      step->inventory().freeze(body.captures());
    } else {
      step->inventory().freeze(body);
    }
    return step;
  }

 private:
  static Fault on_host(void* const* arguments, Index chunk, Index begin, Index end) {
    return run_chunk(*static_cast<const Body*>(arguments[1]), chunk, begin, end,
                     local_at<Bound>(arguments[2 + Places])...);
  }

  static Fault run_chunk(const Body& body, Index chunk, Index begin, Index end, Local<Bound>... locals) {
    Fault fault = fault_in(locals...);
    if (fault == Fault::none && begin < end) {
      if constexpr (ReturnsFault<Body>) {
        fault = body.on_host(begin, end, locals.get()...);
      } else {
        body.on_host(begin, end, locals.get()...);
      }
    }
    [[maybe_unused]] const FinishChunk finish{{fault}, chunk};
    (visit_sinks(locals, finish), ...);
    return fault;
  }
};

/// The parameters of a kernel's body that the step's arguments go to.
template <class Body>
using KernelParameters = Drop<2, ParametersOf<decltype(&Body::on_host)>>;

template <class Body, class... Arguments>
std::unique_ptr<Step> make_portable_step(const std::string& name, const Context& context, const Body& body,
                                         const Arguments&... arguments) {
  using Pairs = Pairing<StepKind::portable, KernelParameters<Body>, Arguments...>;
  std::unique_ptr<Step> step = CompiledStep<Body, typename Pairs::Bound>::make(name, context, body);
  Pairs::add_to(*step, arguments...);
  return step;
}

}  // namespace graphloop::detail
