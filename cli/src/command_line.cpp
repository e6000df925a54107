// Declares every subcommand's arguments, and runs the one that was named.
#include "commands.hpp"
#include "parser.hpp"

namespace graphloop::cli {
namespace {

void declare_printing(const Subcommand& command, Printing& printing) {
  command.flag("--json", printing.json, "Print one JSON object in place of the summary");
  command.flag("-q,--quiet", printing.quiet, "Print no summary, warnings or progress");
}

void declare_run(const Subcommand& command, RunArguments& arguments, const std::string& output_help) {
  command.file("-o,--output", arguments.output, output_help);
  command.file("--history", arguments.history, "A .csv file to write, with a row for each iteration");
  command.choice("--precision", arguments.in_float, {{"float", true}, {"double", false}}, "The working precision");
  command.choice(
      "--backend", arguments.backend,
      {{"auto", Backend::automatic}, {"graph", Backend::graph}, {"stream", Backend::stream}, {"host", Backend::host}},
      "One CUDA graph, a plain launch loop, or the CPU");
  declare_printing(command, arguments.printing);
}

void declare_last_axis(const Subcommand& command, io::LastAxis& last_axis) {
  command.choice("--last-axis", last_axis, {{"width", io::LastAxis::width}, {"channels", io::LastAxis::channels}},
                 "What the last axis of a 3-D .npy array is");
}

void declare_solve(const Subcommand& command, SolveArguments& arguments) {
  const Bounds not_negative{"a number that is 0 or more", [](double value) { return value >= 0; }};
  const Bounds weights{"a number above 0 and below 2", [](double value) { return value > 0 && value < 2; }};
  JacobiOptions& jacobi = arguments.jacobi;
  command.file("MATRIX", arguments.matrix, "A square Matrix Market file, plain or gzipped");
  command.file("--rhs", arguments.rhs, "b, as .mtx, .npy or one number a line [A times ones]");
  command.file("--guess", arguments.guess, "The first x, in the same formats [zero]");
  command.choice("--method", arguments.method, {{"auto", Method::automatic}, {"jacobi", Method::jacobi}},
                 "The iteration");
  command.number("--weight", jacobi.weight, weights, "The share of each Jacobi correction to apply");
  command.number("--tolerance", jacobi.relative_tolerance, not_negative, "Stop once |b - Ax| / |b| is this small");
  command.number("--absolute-tolerance", jacobi.absolute_tolerance, not_negative, "Or once |b - Ax| is this small");
  command.count("--max-iterations", jacobi.max_iterations, "Give up after this many iterations");
  declare_run(command, arguments, "Where to write x: .mtx, .npy, .txt or .csv");
}

void declare_denoise(const Subcommand& command, DenoiseArguments& arguments) {
  const Bounds positive{"a number above 0", [](double value) { return value > 0; }};
  PeronaMalikOptions& diffusion = arguments.diffusion;
  command.file("IMAGE", arguments.image, "A PNG, TIFF or .npy file [a generated image]");
  command.count("--iterations", diffusion.iterations, "How many time steps to take");
  command.number("--kappa", arguments.kappa, positive,
                 "Larger differences are edges; in the file's units [20/255 of the image's range]");
  command.number("--lambda", diffusion.lambda, positive, "The time step, up to the stability limit of 0.25 [0.2]");
  command.choice("--conductance", diffusion.conductance,
                 {{"exponential", Conductance::exponential}, {"rational", Conductance::rational}},
                 "exp(-(d/kappa)^2) or 1/(1+(d/kappa)^2)");
  command.choice("--boundary", diffusion.boundary, {{"reflect", Boundary::reflect}, {"zero", Boundary::zero}},
                 "What lies past the edge");
  declare_last_axis(command, arguments.last_axis);
  declare_run(command, arguments, "Where to write the result: .png, .tif or .npy");
}

}  // namespace

ExitStatus run_command_line(int count, const char* const* arguments) {
  Parser parser("Iterative solvers that run as one CUDA graph. With no arguments, solves a generated problem.",
                "graphloop " GRAPHLOOP_VERSION,
                "Exit status: 0 success, 1 did not converge, 2 bad usage or input, 3 device or system failure, "
                "130 interrupted.");

  SolveArguments solve_arguments;
  const Subcommand solve = parser.subcommand("solve", "Solve a sparse linear system Ax = b");
  declare_solve(solve, solve_arguments);

  DenoiseArguments denoise_arguments;
  const Subcommand denoise = parser.subcommand("denoise", "Smooth an image and keep its edges (Perona-Malik)");
  declare_denoise(denoise, denoise_arguments);

  Printing printing;
  InspectArguments inspect_arguments;
  const Subcommand inspect = parser.subcommand("inspect", "Say what a file holds");
  inspect.file("FILE", inspect_arguments.file, "A matrix, image, array, vector or edge list");
  declare_last_axis(inspect, inspect_arguments.last_axis);
  declare_printing(inspect, printing);

  const Subcommand devices = parser.subcommand("devices", "List the GPUs and the back ends");
  declare_printing(devices, printing);

  if (!parser.parse(count, arguments)) return ExitStatus::success;
  if (solve.chosen()) return print(run_solve(solve_arguments), solve_arguments.printing);
  if (denoise.chosen()) return print(run_denoise(denoise_arguments), denoise_arguments.printing);
  if (inspect.chosen()) return print(run_inspect(inspect_arguments), printing);
  return print(devices.chosen() ? run_devices() : run_demo(), printing);
}

}  // namespace graphloop::cli
