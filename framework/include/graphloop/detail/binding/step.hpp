// A step with its types erased: what it was given, and the calls through which a back end runs it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <graphloop/detail/binding/conversion.hpp>
#include <graphloop/detail/binding/step_kind.hpp>
#include <graphloop/detail/buffer.hpp>
#include <graphloop/detail/control/control.hpp>
#include <graphloop/kernel.hpp>
#include <graphloop/live_grid.hpp>

namespace graphloop::detail {

struct Usage {
  UseKind kind;
  Reduction reduction{};
  bool bare_pointer = false;
  bool write_only = false;
  bool starts_at_zero = false;  ///< Whether each launch of the program first clears this Scalar.
};

/// One appearance of a buffer among a step's arguments.
struct Use : Usage {
  BufferPointer buffer;
  std::size_t alignment;  ///< What the argument's type of element needs, which may be more than its storage's does.
};

/// A Scalar that a `launch` step needs before it starts: as a parameter by value, or for one axis of its grid.
struct Feed {
  std::size_t use;
  std::size_t position;  ///< The number of the parameter, or of the axis.
  Conversion conversion;
};

/// Everything that a step was given.
struct Inventory {
  /// Returns the use's index, under which an Invocation binds it.
  std::size_t add(const BufferPointer& buffer, const Usage& usage);
  /// Notes the words of a plain value, any of which may be an address.
  template <class T>
  void freeze(const T& value) {
    if (alignof(T) < alignof(void*) || std::is_floating_point_v<T>) return;
    // Padding holds whatever was there before, which is often an address. The union lets any T be copied as bytes.
    union Copy {
      Copy() {}
      ~Copy() {}
      T value;
    } copy;
    std::memcpy(static_cast<void*>(&copy), static_cast<const void*>(std::addressof(value)), sizeof(T));
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(&copy);
#endif
    freeze_words(&copy, sizeof(T));
  }
  void freeze_words(const void* value, std::size_t bytes);

  std::string step;  ///< The step's full name.
  std::vector<Use> uses{};
  std::vector<Feed> feeds{};
  std::vector<std::uintptr_t> frozen_words{};
  std::vector<std::size_t> pitches_given{};
  std::vector<std::size_t> argument_bytes{};  ///< The host's size of each argument that has been added so far.
  std::optional<Word> assigns{};              ///< Set if all that the step does is to give a Scalar this value.
  int reductions = 0;
  bool takes_guard = false;
  bool increments = false;  ///< Whether all that the step does is to add one to a Scalar.
};

/// Throws UsageError with the message `step "<step>" <complaint>`.
[[noreturn]] void refuse(const std::string& step, const std::string& complaint);

/// Where one use finds its data in one copy of a step.
struct Binding {
  void* address = nullptr;  ///< For a reduction, this is the address of its partial results.
  SlotIndex slot = 0;       ///< If nonzero, the step's prologue holds the Scalar, and memory may be behind.

  friend auto operator<=>(const Binding&, const Binding&) = default;
};

struct Invocation {
  std::span<const Binding> bindings;
  const Word* halt = nullptr;
  const Prologue* prologue = nullptr;  ///< Set for the launch of a portable step.
};

/// One argument of a step. A class for each kind of argument serves all steps, which keeps a step quick to compile.
class AnyArgument {
 public:
  AnyArgument() = default;
  AnyArgument(const AnyArgument&) = delete;
  AnyArgument& operator=(const AnyArgument&) = delete;
  virtual ~AnyArgument() = default;

  /// Returns the address of the argument's form for one copy of the step, which lasts until the next call.
  virtual void* bind(const Invocation& invocation) = 0;
};

class Step {
 public:
  Step(StepKind kind, const std::string& name);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step();

  StepKind kind() const { return kind_; }
  const std::string& name() const { return inventory_.step; }
  const Inventory& inventory() const { return inventory_; }
  Inventory& inventory() { return inventory_; }

  /// `bytes` is the size of the argument's bound form.
  void add_argument(std::unique_ptr<AnyArgument> argument, std::size_t bytes);
  /// Binds every argument, and returns their addresses in order. They last until the next call.
  void** bind(const Invocation& invocation);

 private:
  StepKind kind_;
  Inventory inventory_;
  std::vector<std::unique_ptr<AnyArgument>> arguments_;
  std::vector<void*> addresses_;
};

inline Index blocks_in(dim3 grid) { return Index{grid.x} * grid.y * grid.z; }

/// A step that is one kernel launch. A `launch` step is no more than this.
class KernelStep : public Step {
 public:
  KernelStep(StepKind kind, const std::string& name, const void* function, const LaunchShape& shape)
      : Step(kind, name), function_(function), shape_(shape) {}
  KernelStep(StepKind kind, const std::string& name, const void* function, const LiveLaunchShape& shape);

  const void* function() const { return function_; }
  /// An axis of the grid that comes from a Scalar has one block here.
  const LaunchShape& shape() const { return shape_; }

 private:
  const void* function_;
  LaunchShape shape_;
};

/// A kernel that has a host equivalent. Its first two arguments are its prologue and its body.
class PortableStep final : public KernelStep {
 public:
  /// Does the work for the items from `begin` to `end`, and writes partial result number `chunk` of each reduction.
  using HostFunction = Fault (*)(void* const* arguments, Index chunk, Index begin, Index end);

  PortableStep(const std::string& name, const void* function, int block_threads, const KernelShape& shape,
               HostFunction on_host);

  Index host_items() const { return host_items_; }
  HostFunction host_function() const { return host_function_; }

 private:
  Index host_items_;
  HostFunction host_function_;
};

class CaptureStep : public Step {
 public:
  explicit CaptureStep(const std::string& name) : Step(StepKind::capture, name) {}

  virtual void enqueue(const Invocation& invocation, cudaStream_t stream) = 0;
};

class HostStep : public Step {
 public:
  explicit HostStep(const std::string& name) : Step(StepKind::host, name) {}

  /// The invocation's bindings are host memory. The function is not called if there is a fault.
  virtual Fault call(const Invocation& invocation) = 0;
};

}  // namespace graphloop::detail
