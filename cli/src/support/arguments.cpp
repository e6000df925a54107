#include "support/arguments.hpp"

#include <cmath>

#include <graphloop/error.hpp>
#include <graphloop/loop.hpp>

namespace graphloop::cli {

void declare_printing(const Subcommand& command, Printing& printing) {
  command.flag("--json", printing.json, "Print one JSON object in place of the summary");
  command.flag("-q,--quiet", printing.quiet, "Print no summary, warnings or progress");
}

void declare_computation(const Subcommand& command, RunArguments& arguments, const std::string& output_help) {
  command.file("-o,--output", arguments.output, output_help);
  command.choice(
      "--backend", arguments.backend,
      {{"auto", Backend::automatic}, {"graph", Backend::graph}, {"stream", Backend::stream}, {"host", Backend::host}},
      "One CUDA graph, kernels launched one by one, or the CPU");
  declare_printing(command, arguments.printing);
}

void declare_precision(const Subcommand& command, RunArguments& arguments, const std::string& help) {
  command.choice("--precision", arguments.in_float, {{"float", true}, {"double", false}}, help);
}

void declare_run(const Subcommand& command, RunArguments& arguments, const std::string& output_help) {
  command.file("--history", arguments.history, "A .csv file to write, with a row for each iteration");
  declare_precision(command, arguments, "The working precision");
  declare_computation(command, arguments, output_help);
}

void declare_edges(const Subcommand& command, EdgeArguments& edges) {
  using enum Boundary;
  command.choice("--boundary", edges.boundary,
                 {{"zero", zero}, {"fixed", fixed}, {"reflect", reflect}, {"periodic", periodic}},
                 "What lies past the edge");
  command.number("--boundary-value", edges.value, {"a number", [](double /*value*/) { return true; }},
                 "The value past a fixed boundary");
}

void EdgeArguments::check(bool in_float) const {
  if (value != 0 && boundary != Boundary::fixed)
    throw UsageError("--boundary-value is what lies past a fixed boundary. Give --boundary fixed too.");
  if (in_float && std::isinf(static_cast<float>(value)))
    throw UsageError("--boundary-value is too large for a float. Give --precision double.");
}

void declare_palette(const Subcommand& command, io::Palette& palette) {
  using enum io::Palette;
  command.choice("--palette", palette, {{"auto", automatic}, {"colours", colours}, {"stored", stored}},
                 "What an image with a palette gives; auto is colours, or stored values for ImageJ and OME");
}

void declare_mpi(const Subcommand& command, MpiArguments& mpi) {
  command.flag("--mpi", mpi.enabled, "Share the grid among the ranks that mpirun started; files must be .npy");
  command.count("--halo", mpi.halo,
                "With --mpi, the layers of halo and so the steps between exchanges [32, or 8 in 3-D]", {1, max_batch});
}

void declare_last_axis(const Subcommand& command, io::LastAxis& last_axis) {
  command.choice("--last-axis", last_axis, {{"width", io::LastAxis::width}, {"channels", io::LastAxis::channels}},
                 "What the last axis of a 3-D .npy array is");
}

void declare_size(const Subcommand& command, std::vector<Index>& size, const std::string& help) {
  const Bounds extents{"two or three whole numbers from 1 to 2^30, such as 255x255 or 63x63x63",
                       [](double value) { return value >= 1 && value <= 0x1p30 && value == std::floor(value); }};
  command.value("--size", "HxW|DxHxW", help, [&size, extents](const std::string& word) {
    const std::vector<double> numbers = read_numbers("--size", word, 'x', 2, 3, extents);
    size.assign(numbers.begin(), numbers.end());
  });
}

}  // namespace graphloop::cli
