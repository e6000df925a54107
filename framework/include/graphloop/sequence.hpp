// The list of steps that describes a program, or the body of one of its loops or branches.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <graphloop/detail/binding/part.hpp>
#include <graphloop/detail/binding/user_steps.hpp>
#include <graphloop/history.hpp>
#include <graphloop/loop.hpp>

namespace graphloop {

namespace detail {

class Description;
struct Scope;

#ifdef __CUDACC__
template <class>
concept CompiledByNvcc = true;
#else
template <class T>
concept CompiledByNvcc = never<T>;
#endif

/// A lambda marked GRAPHLOOP_FUNCTION, or a function object whose const call operator is.
template <class Function>
concept PortableFunction = CompiledByNvcc<Function> && std::is_class_v<Function> && HasOneSignature<Function>;

}  // namespace detail

/// Each call appends a step; nothing runs until the Program does. Data reaches a step as the arguments after its
/// callable, and the callable's parameter types say how each is used:
///
/// | Argument            | Parameter                                              |
/// |---------------------|--------------------------------------------------------|
/// | Array<T, Rank>      | View<const T, Rank>, View<T, Rank>, const T* or T*     |
/// | Scalar<T>           | T or another type of number (checked), or const T*     |
/// | out(scalar)         | T&, or T* (a launch or capture step needs this)        |
/// | sum_into(scalar)    | Sum<T>&, and likewise Norm, Max and Min                |
/// | group<T>(arguments) | T, a struct with a member for each of the arguments    |
/// | anything else       | A copy, frozen now                                     |
///
/// A mistake throws UsageError. A Sequence is valid only during the call that it was given to.
class Sequence {
 public:
  using Body = std::function<void(Sequence&)>;

  /// One arm of `select`.
  struct Case {
    Index value;
    Body body;
  };

  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  const Context& context() const;

  // Portable steps, which run on every back end.

  /// Calls `function(indices..., arguments...)` for every index of `range`, in no particular order.
  template <detail::IndexRange Indices, detail::PortableFunction Function, class... Arguments>
  void for_each(std::string_view name, const Indices& range, Function function, const Arguments&... arguments);

  /// Works as for_each does, and reduces what `function` returns. `results` is `sum_into(scalar)` or one of its kin; or
  /// a std::tuple of those, for a function that returns a cuda::std::array or tuple; or `sum_into(array)`, for one
  /// result for each index of the range's first dimension. A `compute` step that comes next is the reduction's
  /// epilogue: it finishes the reduction and runs in one kernel.
  template <detail::IndexRange Indices, class Results, detail::PortableFunction Function, class... Arguments>
  void reduce(std::string_view name, const Indices& range, const Results& results, Function function,
              const Arguments&... arguments);

  /// Calls `function(arguments...)` once, in one thread.
  template <detail::PortableFunction Function, class... Arguments>
  void compute(std::string_view name, Function function, const Arguments&... arguments);

  /// Runs a kernel of your own design: see the Kernel concept.
  template <Kernel Implementation, class... Arguments>
    requires detail::CompiledByNvcc<Implementation>
  void kernel(std::string_view name, Implementation implementation, const Arguments&... arguments);

  /// Copies between two Scalars, or between Arrays, rows or ranges of rows of one shape:
  /// `copy(u, row(frames, body.iteration()))`.
  template <detail::Copyable From, detail::Copyable To>
  void copy(const From& from, const To& to) {
    using Source = detail::CopyTraits<From>;
    using Target = detail::CopyTraits<To>;
    static_assert(std::same_as<std::remove_const_t<typename Source::Element>, typename Target::Element>,
                  "graphloop: copy needs a target that can be written, with the source's type of element");
    static_assert(Source::rank == Target::rank, "graphloop: copy needs two of one rank; reshape() an Array to fit");
    add_copy(Source::part(from), Target::part(to));
  }

  /// Sets every element to `value`, which is frozen now; in both halves of a DoubleBuffer.
  template <class T, int Rank>
    requires(!std::is_const_v<T>)
  void fill(const Array<T, Rank>& array, const std::type_identity_t<T>& value) {
    add_fill(detail::Access::buffer(array), &value);
  }
  template <class T, int Rank>
  void fill(const DoubleBuffer<T, Rank>& buffer, const std::type_identity_t<T>& value) {
    fill(buffer.current(), value);
    fill(buffer.next(), value);
  }
  template <class T>
    requires(!std::is_const_v<T>)
  void fill(const Scalar<T>& scalar, const std::type_identity_t<T>& value) {
    add_fill(detail::Access::buffer(scalar), &value);
  }

  /// Adds one. Unlike a `compute` step it needs no launch, so it suits a count of time steps that your kernels take.
  void increment(const Scalar<Index>& count);

  /// Behaves as swapping two pointers would, and costs as little. When a run ends, each handle has its own contents.
  template <class T, int Rank>
    requires(!std::is_const_v<T>)
  void swap(const Array<T, Rank>& first, const Array<T, Rank>& second) {
    add_swap(detail::Access::buffer(first), detail::Access::buffer(second));
  }
  template <class T, int Rank>
  void swap(const DoubleBuffer<T, Rank>& buffer) {
    swap(buffer.current(), buffer.next());
  }
  template <class T>
    requires(!std::is_const_v<T>)
  void swap(const Scalar<T>& first, const Scalar<T>& second) {
    add_swap(detail::Access::buffer(first), detail::Access::buffer(second));
  }

  /// Appends the Scalar's value to `history`, with no kernel of its own.
  template <class T>
  void record(const History& history, const Scalar<T>& scalar) {
    add_record(history, scalar);
  }

  // Steps that run your code as it is.

  /// Launches a `__global__` function, which needs no change to stop exactly where its loop does. GPU only. A Scalar
  /// that it takes by value, or that sizes its grid, is read anew for each launch.
  template <class... Parameters, class... Arguments>
  void launch(std::string_view name, void (*function)(Parameters...), const LaunchShape& shape,
              const Arguments&... arguments) {
    add_launch(name, function, shape, arguments...);
  }
  template <class... Parameters, class... Arguments>
  void launch(std::string_view name, void (*function)(Parameters...), const LiveLaunchShape& shape,
              const Arguments&... arguments) {
    add_launch(name, function, shape, arguments...);
  }

  /// Records what `function(stream, arguments...)` enqueues on the stream: launches, device copies, library calls. GPU
  /// only. It is called when the program is built or rebound, once for each distinct binding, and never while it runs.
  /// So it takes a Scalar as `const T*`.
  template <detail::HasOneSignature Function, class... Arguments>
  void capture(std::string_view name, Function function, const Arguments&... arguments) {
    using Parameters = detail::Drop<1, detail::ParametersOf<Function>>;
    if constexpr (detail::Match<detail::StepKind::capture, Parameters, Arguments...>::value) {
      using Step = detail::TypedCaptureStep<Function, Arguments...>;
      add(std::make_unique<Step>(step_name(name), std::move(function), arguments...));
    }
  }

  /// Calls `function(arguments...)` on the thread that runs the program, after everything before it. Its views and
  /// pointers are host memory: arrays are copied in unless they are marked write_only(), and writable ones are copied
  /// back. The host drives the loops around this step.
  template <detail::HasOneSignature Function, class... Arguments>
  void host(std::string_view name, Function function, const Arguments&... arguments) {
    if constexpr (detail::Match<detail::StepKind::host, detail::ParametersOf<Function>, Arguments...>::value) {
      using Step = detail::TypedHostStep<Function, Arguments...>;
      add(std::make_unique<Step>(step_name(name), std::move(function), arguments...));
    }
  }

  /// Appends what `body` does, and takes your word that no plain argument or captured value of those steps holds the
  /// address of the program's data. The check for such addresses sees only bits, so other values can resemble one.
  void without_address_check(const Body& body);

  // Control. Each `body` is called exactly once, now.

  /// Runs the body `count` times. A Scalar below zero counts as zero.
  Loop repeat(std::string_view name, const Count& count, const Body& body) { return repeat(name, count, {}, body); }
  Loop repeat(std::string_view name, const Count& count, const LoopOptions& options, const Body& body);

  /// Runs the body, then stops if `condition` holds. The loop ends as `non_finite` if a compared value is NaN, or is
  /// infinite and written by the body.
  Loop loop_until(std::string_view name, const Condition& condition, const LoopOptions& options, const Body& body);

  /// Runs the body while `condition` holds, testing it before the first iteration too. It ends as loop_until does.
  Loop loop_while(std::string_view name, const Condition& condition, const LoopOptions& options, const Body& body);

  /// The inner loop of a restarted method: a `loop_until` whose iterations the enclosing loop counts, caps and reports
  /// in place of its own. It goes directly in that loop's body, once. A `break_if` inside it also ends the enclosing
  /// loop, after the rest of that loop's body. Leave `max_iterations` unset.
  void cycle_until(std::string_view name, const Condition& condition, const LoopOptions& options, const Body& body);

  /// Leaves the innermost loop at once if `condition` holds, or as `non_finite` if a compared value is NaN. The
  /// iteration that is cut short is not counted.
  void break_if(const Condition& condition, StopReason reason);

  /// The number of the innermost loop's current iteration, from zero.
  Scalar<const Index> iteration() const;

  /// Comparisons with NaN behave as they do in C++.
  void when(std::string_view name, const Condition& condition, const Body& then, const Body& otherwise = {});

  /// Runs the case whose value equals `selector`; if there is none, `otherwise`.
  template <std::integral T>
  void select(std::string_view name, const Scalar<T>& selector, const std::vector<Case>& cases,
              const Body& otherwise = {}) {
    add_select(name, selector, cases, otherwise);
  }

  /// Runs the branches side by side on the graph back end, and in order elsewhere. Those that have a host step run in
  /// order, while the GPU runs the rest. No branch may write or swap what another uses, or break out of an enclosing
  /// loop. CUDA runs up to 8 at a time, unless the environment variable CUDA_DEVICE_MAX_CONNECTIONS allows more.
  void concurrently(std::string_view name, const std::vector<Body>& branches);
  void concurrently(std::string_view name, int count, const std::function<void(Sequence&, int index)>& branch);

 private:
  friend detail::Description;

  explicit Sequence(detail::Scope& scope) : scope_(scope) {}

  std::string step_name(std::string_view name) const;
  void add(std::unique_ptr<detail::Step> step);
  void add_copy(const detail::Part& from, const detail::Part& to);
  void add_fill(const detail::BufferPointer& target, const void* element);
  void add_swap(const detail::BufferPointer& first, const detail::BufferPointer& second);
  void add_record(const History& history, const detail::Value& value);
  void add_select(std::string_view name, const detail::Value& selector, const std::vector<Case>& cases,
                  const Body& otherwise);
  Loop add_loop(std::string_view name, const std::optional<Condition>& stop, bool tests_before,
                const LoopOptions& options, const Body& body, bool is_cycle = false);

  template <class... Parameters, class Shape, class... Arguments>
  void add_launch(std::string_view name, void (*function)(Parameters...), const Shape& shape,
                  const Arguments&... arguments) {
    constexpr detail::StepKind kind = detail::StepKind::launch;
    if constexpr (detail::Match<kind, detail::Types<Parameters...>, Arguments...>::value) {
      auto step =
          std::make_unique<detail::KernelStep>(kind, step_name(name), reinterpret_cast<const void*>(function), shape);
      detail::Pairing<kind, detail::Types<Parameters...>, Arguments...>::add_to(*step, arguments...);
      add(std::move(step));
    }
  }

  template <class Indices, class Results, class Function, class... Arguments>
  void add_range_kernel(const std::string& step, const Indices& range, const Results& results, Function function,
                        const Arguments&... arguments);
  template <class Implementation, class... Arguments>
  void add_kernel(const std::string& name, const Implementation& implementation, const Arguments&... arguments);

  detail::Scope& scope_;
};

}  // namespace graphloop

#ifdef __CUDACC__
#include <graphloop/detail/binding/portable_members.cuh>
#endif
