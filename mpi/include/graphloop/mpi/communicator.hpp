// The processes that run one program together: their GPUs, their reductions, and their agreement to stop.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include <mpi.h>

#include <graphloop/kernels/subdomain.hpp>
#include <graphloop/program.hpp>
#include <graphloop/solvers/operator.hpp>

namespace graphloop::mpi {

/// An MPI call failed, and the communicator's error handler let it return. Other ranks may be left waiting.
class CommunicationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The types whose values the ranks can combine.
template <class T>
concept Combinable =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

/// A handle on a duplicate of your communicator, so graphloop's messages never meet yours. Every member is collective
/// except rank(), size(), handle() and make_context(), and so is running the steps that a member appends. MPI is called
/// only by the thread that runs the program. MPI's errors go to the communicator's error handler, and if that returns,
/// they are thrown as CommunicationError.
class Communicator {
 public:
  /// MPI must be initialised, and not yet finalised. Throws UsageError otherwise. If the host back end has several
  /// threads, ask MPI_Init_thread for MPI_THREAD_FUNNELED or more.
  explicit Communicator(MPI_Comm communicator);

  int rank() const;
  int size() const;
  /// Returns graphloop's duplicate of the communicator.
  MPI_Comm handle() const;
  /// Makes this rank's context. Unless the options name a device, it uses the GPU whose ordinal is this rank's number
  /// within its node, modulo the number of GPUs.
  Context make_context(ContextOptions options = {}) const;

  /// Replaces each value, at once, by the combination of every rank's. The ranks are taken in order, so the bits are
  /// the same on every rank and in every run. Combination::norm needs a floating-point type.
  template <Combinable T>
  void combine(Combination how, std::span<T> values) const;

  /// Appends one host step that calls combine() on the given Scalars, which must all have the same type.
  template <Combinable T, std::same_as<Scalar<T>>... More>
  void all_reduce(Sequence& steps, std::string_view name, Combination how, const Scalar<T>& first,
                  const More&... more) const {
    const auto step = [self = *this, how](T& head, typename More::value_type&... tail) {
      T values[] = {head, tail...};
      self.combine<T>(how, values);
      const T* result = values;
      head = *result;
      ((tail = *++result), ...);
    };
    steps.host(name, step, out(first), out(more)...);
  }

  /// Returns a value for OperatorOptions::combine, which lets the Krylov solvers work on rows spread over the ranks.
  CombineSteps sums() const;

  /// Runs a program that has this communicator's steps. If the monitor of any rank returns false, all of them end as
  /// `cancelled` after the same iteration. Program::cancel() on one rank would leave the others waiting.
  ///
  /// An exception leaves only the rank that met it. Call MPI_Abort, or let the process end, to end the others.
  Report run(Program& program, const Monitor& monitor = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace graphloop::mpi
