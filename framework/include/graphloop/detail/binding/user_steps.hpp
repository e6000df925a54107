// The typed forms of the steps that run the user's code as it is and call it on the host: capture and host.
#pragma once

#include <string>
#include <utility>

#include <graphloop/detail/binding/compound_binder.hpp>

namespace graphloop::detail {

template <class Function, class... Arguments>
class TypedCaptureStep final : public CaptureStep {
  static_assert(ParametersOf<Function>::size > 0, "graphloop: a capture step's first parameter is the cudaStream_t");
  using Pairs = Pairing<StepKind::capture, Drop<1, ParametersOf<Function>>, Arguments...>;

 public:
  TypedCaptureStep(const std::string& name, Function function, const Arguments&... arguments)
      : CaptureStep(name), function_(std::move(function)) {
    Pairs::add_to(*this, arguments...);
    inventory().freeze(function_);
  }

  void enqueue(const Invocation& invocation, cudaStream_t stream) override {
    call(stream, bind(invocation), typename Pairs::Bound{}, std::index_sequence_for<Arguments...>{});
  }

 private:
  template <class... Bound, std::size_t... Places>
  void call(cudaStream_t stream, [[maybe_unused]] void** bound, Types<Bound...>, std::index_sequence<Places...>) {
    function_(stream, *static_cast<const Bound*>(bound[Places])...);
  }

  Function function_;
};

template <class Function, class... Arguments>
class TypedHostStep final : public HostStep {
  using Pairs = Pairing<StepKind::host, ParametersOf<Function>, Arguments...>;

 public:
  TypedHostStep(const std::string& name, Function function, const Arguments&... arguments)
      : HostStep(name), function_(std::move(function)) {
    Pairs::add_to(*this, arguments...);
    inventory().freeze(function_);
  }

  Fault call(const Invocation& invocation) override {
    return unpack(bind(invocation), typename Pairs::Bound{}, std::index_sequence_for<Arguments...>{});
  }

 private:
  template <class... Bound, std::size_t... Places>
  Fault unpack([[maybe_unused]] void** bound, Types<Bound...>, std::index_sequence<Places...>) {
    return call_with(local_at<Bound>(bound[Places])...);
  }

  template <class... Locals>
  Fault call_with(Locals... locals) {
    static_assert(std::is_void_v<decltype(function_(locals.get()...))>,
                  "graphloop: a host step returns nothing; to end a loop, write out(flag) and add break_if(flag, ...)");
    const Fault fault = fault_in(locals...);
    if (fault == Fault::none) function_(locals.get()...);
    return fault;
  }

  Function function_;
};

}  // namespace graphloop::detail
