// graphloop devices: the GPUs and back ends of this machine.
#include <string>
#include <vector>

#include "commands/commands.hpp"
#include "support/run.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace graphloop::cli {
namespace {

struct DevicesArguments {
  Printing printing;
};

void declare_devices(const Subcommand& command, DevicesArguments& arguments) {
  declare_printing(command, arguments.printing);
}

Outcome run_devices(const DevicesArguments& /*arguments*/) {
  constexpr int mebibyte_log2 = 20;
  const Stopwatch stopwatch;
  Outcome outcome;

  std::vector<Record> gpus;
  std::vector<std::string> problems;
  const auto note_problem = [&](const std::optional<std::string>& problem) {
    if (problem) outcome.summary += "  graphloop cannot use it: " + problems.emplace_back(*problem) + ".\n";
  };
  for (const DeviceInfo& gpu : devices()) {
    const std::string capability = text(gpu.compute_capability / 10, ".", gpu.compute_capability % 10);
    gpus.push_back({{"ordinal", Index{gpu.ordinal}},
                    {"name", gpu.name},
                    {"compute_capability", capability},
                    {"multiprocessors", Index{gpu.multiprocessors}},
                    {"memory_bytes", static_cast<Index>(gpu.memory_bytes)}});
    outcome.summary += text("GPU ", gpu.ordinal, ": ", gpu.name, ", compute capability ", capability, ", ",
                            gpu.multiprocessors, " multiprocessors, ", gpu.memory_bytes >> mebibyte_log2, " MiB\n");
    note_problem(gpu_problem(gpu.ordinal));
  }
  if (gpus.empty()) {
    const std::optional<std::string> problem = gpu_problem();
    outcome.summary += problem ? "There is a GPU driver\n" : "CUDA finds no GPU\n";
    note_problem(problem);
  }

  std::vector<std::string> backends;
  outcome.summary += "back ends:";
  for (const Backend backend : available_backends()) outcome.summary += " " + backends.emplace_back(to_string(backend));

  const Context context;
  outcome.summary += text("\nhost threads: ", host_threads(),
                          host_threads() == 1 ? " (for more, build with Kokkos's OpenMP back end)" : "");
  outcome.summary += text("\nauto chooses ", to_string(context.backend()), " (", context.device_name(), ")\n");
  outcome.fields = common_fields(context.backend(), context.device_name(), stopwatch.seconds());
  outcome.add(
      {{"backends", backends}, {"gpus", gpus}, {"gpu_problems", problems}, {"host_threads", Index{host_threads()}}});
  return outcome;
}

}  // namespace

Action devices_command(const Subcommand& command) { return make_action(command, declare_devices, run_devices); }

}  // namespace graphloop::cli
