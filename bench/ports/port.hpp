// Programs in the style of ordinary CUDA code. Each has three loops around the very same kernels.
#pragma once

#include <memory>

#include <graphloop/graphloop.hpp>

#include "support/harness.hpp"

namespace graphloop::bench::ports {

class Port {
 public:
  Port() = default;
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  virtual ~Port() = default;

  const Context& context() const { return context_; }

  /// Restores the input.
  virtual void reset() const = 0;
  /// Runs the loop from the host, which reads back what it needs through pinned memory.
  virtual void host_loop() const = 0;
  /// Builds a WHILE node whose trip is one iteration. Its own small kernels set any parameters that change.
  virtual Work while_node() const = 0;
  virtual void describe(Sequence& steps) const = 0;
  /// Compares the outcome with a reference that was worked out on the CPU.
  virtual Counters check() const = 0;

 protected:
  cudaStream_t stream() const { return context_.stream(); }

 private:
  Context context_{Backend::graph};
};

/// A kernel that shrinks a 256 x 256 field in place, until the change is that of the given iteration.
std::shared_ptr<Port> make_decay(int iterations);
/// Rebinds the field of that program to other memory and back, one way in each run.
Contender rebinding_decay(const ProgramOptions& options);
/// A fixed count of time steps, by a kernel that takes the number of each.
std::shared_ptr<Port> make_stepping();
/// Breadth-first search of a square mesh, or of a random graph with as many nodes.
std::shared_ptr<Port> make_search(int side, bool is_random);
/// Conjugate gradients for an implicit step of heat, with kernels that take their coefficients by value.
std::shared_ptr<Port> make_cg(int side);
/// Items that each live for up to `rounds`, and are packed into a second list in every round.
std::shared_ptr<Port> make_worklist(int items, int room, int rounds);
/// Diffusion by in-place real FFTs, until the peak has halved.
std::shared_ptr<Port> make_spectral(int side);

/// Adds a 3-D star stencil of each radius, as a naive kernel and as a `for_each`.
void add_stars(const Suite& suite);

}  // namespace graphloop::bench::ports
