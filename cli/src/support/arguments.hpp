// The arguments that several subcommands share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <graphloop/context.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/kernels/boundary.hpp>
#include <graphloop/types.hpp>

#include "support/outcome.hpp"
#include "support/parser.hpp"

namespace graphloop::cli {

/// What every computing subcommand takes.
struct RunArguments {
  Backend backend = Backend::automatic;
  bool in_float = false;
  std::optional<std::string> output;
  std::optional<std::string> history;
  io::Palette palette = io::Palette::automatic;
  Printing printing;
};

/// What lies past the edges of a grid.
struct EdgeArguments {
  Boundary boundary;
  double value = 0;

  /// Throws UsageError if the value does not suit the boundary or the precision.
  void check(bool in_float) const;
};

struct MpiArguments {
  bool enabled = false;
  std::optional<Index> halo;
};

void declare_mpi(const Subcommand& command, MpiArguments& mpi);
void declare_printing(const Subcommand& command, Printing& printing);
void declare_precision(const Subcommand& command, RunArguments& arguments, const std::string& help);
/// Declares --output, --backend, --json and --quiet.
void declare_computation(const Subcommand& command, RunArguments& arguments, const std::string& output_help);
/// Declares all that declare_computation() does, and also --precision and --history.
void declare_run(const Subcommand& command, RunArguments& arguments, const std::string& output_help);
void declare_edges(const Subcommand& command, EdgeArguments& edges);
void declare_palette(const Subcommand& command, io::Palette& palette);
void declare_last_axis(const Subcommand& command, io::LastAxis& last_axis);
/// Declares --size, which gives two or three extents, slowest first.
void declare_size(const Subcommand& command, std::vector<Index>& size, const std::string& help);

}  // namespace graphloop::cli
