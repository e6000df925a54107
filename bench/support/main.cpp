// usage: graphloop_bench [SUITE...] [Google Benchmark's options]
// Exits with 1 if a benchmark fails, 2 for bad usage, and 3 if a suite needs a GPU and there is none.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <set>

#include <benchmark/benchmark.h>
#include <cublas_v2.h>
#include <cusparse.h>

#include <graphloop/context.hpp>

#include "harness.hpp"

namespace graphloop::bench {
namespace {

enum ExitStatus { passed, failed, bad_usage, no_gpu };

constexpr const char* queues_variable = "CUDA_DEVICE_MAX_CONNECTIONS";

std::string cuda_version(cudaError_t (*query)(int*)) {
  int version = 0;
  if (query(&version) != cudaSuccess) return "unknown";
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

template <class Status>
std::string library_version(Status (*query)(libraryPropertyType, int*)) {
  std::string version;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    if (query(part, &number) != 0) return "unknown";
    version += (version.empty() ? "" : ".") + std::to_string(number);
  }
  return version;
}

void describe_gpu() {
  benchmark::AddCustomContext("setup_card", Context(Backend::graph).device_name());
  benchmark::AddCustomContext("setup_CUDA", cuda_version(cudaRuntimeGetVersion));
  benchmark::AddCustomContext("setup_driver's CUDA", cuda_version(cudaDriverGetVersion));
  benchmark::AddCustomContext("setup_cuBLAS", library_version(cublasGetProperty));
  benchmark::AddCustomContext("setup_cuSPARSE", library_version(cusparseGetProperty));
  benchmark::AddCustomContext(std::string("setup_") + queues_variable, std::getenv(queues_variable));
}

std::string suite_names(bool with_gpu) {
  std::string names;
  for (const auto& [name, suite] : Suite::all()) {
    if (with_gpu || !suite->needs_gpu()) names += " " + name;
  }
  return names;
}

ExitStatus run_suites(std::set<std::string> names) {
  if (names.empty()) {
    for (const auto& [name, suite] : Suite::all()) names.insert(name);
  }
  bool needs_gpu = false;
  for (const std::string& name : names) {
    if (!Suite::all().contains(name)) {
      std::cerr << '"' << name << "\" is no suite or option. The suites are:" << suite_names(true) << '\n';
      return bad_usage;
    }
    needs_gpu = needs_gpu || Suite::all().at(name)->needs_gpu();
  }

  // CUDA's default of 8 hardware queues runs at most 8 branches of a graph side by side.
  setenv(queues_variable, "32", /*overwrite=*/0);
  if (needs_gpu && std::ranges::count(available_backends(), Backend::graph) == 0) {
    std::cerr << "The benchmarks need an NVIDIA GPU with a driver for CUDA 12.8 or later, and CUDA finds none. "
              << "Suites that run without one:" << suite_names(false) << '\n';
    return no_gpu;
  }
  benchmark::AddCustomContext("setup_graphloop", GRAPHLOOP_VERSION);
  if (needs_gpu) describe_gpu();
  for (const std::string& name : names) Suite::all().at(name)->register_benchmarks();
  return run_benchmarks() ? passed : failed;
}

}  // namespace
}  // namespace graphloop::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  return graphloop::bench::run_suites({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return graphloop::bench::failed;
}
