// Who works on a grid: this process alone, or with --mpi every rank, each on a slab.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <graphloop/io/image.hpp>
#include <graphloop/kernels/subdomain.hpp>
#include <graphloop/program.hpp>

#include "support/arguments.hpp"

namespace graphloop::cli {

using AnyValues = std::variant<std::vector<float>*, std::vector<double>*>;

/// This base class is a single process. ranks.cpp overrides it for MPI, and every rank must then make the same calls.
class Processes {
 public:
  virtual ~Processes() = default;

  /// Whether this is the process that prints the outcome and writes the history.
  virtual bool leads() const { return true; }
  /// Returns the fields that describe the processes in the JSON output.
  virtual Record fields() const { return {}; }
  virtual Context context(Backend backend) const { return Context(backend); }
  /// Returns this process's slab of `extent` layers. A single process owns them all, with no halo and no exchange.
  virtual Subdomain split(Index extent, int /*halo*/, bool /*periodic*/) const {
    return {.extent = extent, .end = extent};
  }
  virtual double combine(Combination /*how*/, double value) const { return value; }
  virtual Report run(Program& program, const Monitor& monitor) const { return program.run(monitor); }

  /// Opens a field's file and returns its format, whose `array_shape` is the field's size. It may fill `values` at
  /// once, or leave that to read().
  virtual io::ImageFormat open(const std::string& path, io::Palette palette, const std::vector<Index>& wanted,
                               AnyValues values) const;
  /// After open(), fills `values` with the layers that this process holds. Halos that wrap round are set to zero.
  virtual void read(const std::string& /*path*/, const Subdomain& /*part*/, AnyValues /*values*/) const {}

  virtual void check_output(const std::string& path, const io::ImageFormat& format) const {
    io::check_image_output(path, format);
  }
  /// Writes a field to one file. `owned` holds the layers that this process owns.
  virtual void write(const std::string& path, const io::ImageFormat& format, const Subdomain& /*part*/,
                     io::Values owned, const std::optional<io::ColourRange>& colours = {}) const {
    io::write_image(path, format, owned, colours);
  }
};

/// Starts MPI if the arguments ask for it. Throws UsageError if they do and this build has no MPI.
std::unique_ptr<Processes> join_processes(const MpiArguments& arguments);

/// Ends MPI, if it was started. `error` is what this process failed with, if anything. If every rank failed, the error
/// is printed once. Otherwise this rank prints it, and then ends all the ranks.
void leave_processes(ExitStatus status, const std::optional<std::string>& error);

/// Returns `part` as a solver's `subdomain` option, which is empty unless processes share the grid.
inline std::optional<Subdomain> if_shared(const Subdomain& part) {
  return part.exchange ? std::optional(part) : std::nullopt;
}

template <class Real>
std::span<const Real> owned_values(const Subdomain& part, const std::vector<Real>& held) {
  const std::size_t layer = held.empty() ? 0 : held.size() / static_cast<std::size_t>(part.held());
  return std::span(held).subspan(static_cast<std::size_t>(part.before) * layer,
                                 static_cast<std::size_t>(part.owned()) * layer);
}

}  // namespace graphloop::cli
