// A described iteration, built once and run any number of times.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include <graphloop/report.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop {

struct ProgramOptions {
  /// Runs step by step, as the stream back end does, and fills Report::steps.
  bool time_steps = false;
  /// If a run ends with its buffers crossed, their handles exchange memory, where otherwise a kernel exchanges the
  /// contents. So data() changes from one launch to the next, for wrapped memory too.
  bool lasting_swaps = false;
  /// Whether the device may steer `launch` and `capture` steps: switch them off, so that loops of them can be unrolled.
  /// It changes speed only, and makes rebinding dearer. By default it does, except in a graph of yours.
  std::optional<bool> steer_kernels = std::nullopt;
};

/// A wrapped Array or Scalar, and the memory of the same shape and pitch that it should use from now on.
class Rebinding {
 public:
  template <class T, int Rank>
  Rebinding(const Array<T, Rank>& array, std::type_identity_t<T>* data)
      : buffer_(detail::Access::buffer(array)), data_(data) {}
  template <class T>
  Rebinding(const Scalar<T>& scalar, std::type_identity_t<T>* data)
      : buffer_(detail::Access::buffer(scalar)), data_(data) {}

 private:
  friend class Program;

  detail::BufferPointer buffer_;
  const void* data_;
};

/// A Program can only be moved, and keeps alive the data that its steps use. One thread at a time may use it, except
/// that any thread may call cancel() and progress(). Different programs are independent.
class Program {
 public:
  /// Calls `describe` once, and builds what it described. Throws UsageError for a mistake in the description.
  Program(const Context& context, const Sequence::Body& describe) : Program(context, {}, describe) {}
  Program(const Context& context, const ProgramOptions& options, const Sequence::Body& describe);
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  /// Waits for any launch in flight.
  ~Program();

  /// Calls launch(), and then wait().
  Report run(const Monitor& monitor = {});

  /// Puts one run on the context's stream, allocating nothing. A program that is one graph returns at once. Where the
  /// host drives a loop or a branch (on the other back ends, or around a host step), it returns after the last test.
  /// If the stream is being captured, the run joins the capture, as with append_to().
  void launch();

  /// Adds one run to your graph, after `dependencies`, and returns the node that ends it. The graph keeps the program's
  /// data alive, at the addresses that it has now, and reads Scalars when it runs. No two runs of one program may
  /// overlap. Throws UsageError, having changed nothing, if the program has a host step.
  cudaGraphNode_t append_to(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies = {});
  /// Does the same for the capture that is under way on a stream, which need not be the context's.
  void append_to(cudaStream_t capturing);

  /// Whether every launch has ended.
  bool done() const;
  /// Waits for every launch, and for nothing else on the device. Once the program has joined a graph, it waits for the
  /// context's stream, and the report covers that graph's launches too.
  Report wait(const Monitor& monitor = {});

  /// Ends the outermost loops as `cancelled`, each after a whole iteration. The request holds until the next report is
  /// made. Safe in a signal handler.
  void cancel() noexcept;
  Progress progress() const;

  /// Points wrapped data at other memory for later launches, without disturbing one in flight. Other programs that use
  /// the data follow at their next launch. If it throws, nothing has changed.
  void rebind(std::initializer_list<Rebinding> rebindings);
  template <class Data, class T>
  void rebind(const Data& data, T* memory) {
    rebind({Rebinding(data, memory)});
  }

  /// Returns the plan, which says how the program will run, as text for people to read. The format may change.
  std::string plan_text() const;
  /// Returns the plan as a graph in Graphviz's DOT language.
  std::string plan_graphviz() const;

  const Context& context() const;

 private:
  class Implementation;

  Implementation& implementation() const;

  std::unique_ptr<Implementation> implementation_;
};

}  // namespace graphloop
