// The subcommands: what each one is given, and what it hands back.
#pragma once

#include <optional>
#include <string>

#include <graphloop/context.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/solvers/jacobi.hpp>
#include <graphloop/solvers/perona_malik.hpp>

#include "outcome.hpp"

namespace graphloop::cli {

/// What every computing subcommand takes.
struct RunArguments {
  Backend backend = Backend::automatic;
  bool in_float = false;
  std::optional<std::string> output;
  std::optional<std::string> history;
  Printing printing;
};

/// `automatic` chooses the best of the others for the matrix.
enum class Method { automatic, jacobi };

struct SolveArguments : RunArguments {
  std::string matrix;
  std::optional<std::string> rhs;
  std::optional<std::string> guess;
  Method method = Method::automatic;
  JacobiOptions jacobi;
};

struct DenoiseArguments : RunArguments {
  std::optional<std::string> image;
  io::LastAxis last_axis = io::LastAxis::unknown;
  std::optional<double> kappa;
  PeronaMalikOptions diffusion;
};

struct InspectArguments {
  std::string file;
  io::LastAxis last_axis = io::LastAxis::unknown;
};

Outcome run_solve(const SolveArguments& arguments);
Outcome run_denoise(const DenoiseArguments& arguments);
Outcome run_inspect(const InspectArguments& arguments);
Outcome run_devices();
/// What the command does with no arguments.
Outcome run_demo();

/// Runs the subcommand that the arguments name, and prints its outcome. Throws for bad usage or input.
ExitStatus run_command_line(int count, const char* const* arguments);

}  // namespace graphloop::cli
