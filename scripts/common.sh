# What the scripts share. Sourcing it changes no directory.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${GRAPHLOOP_BUILD_FOLDER:-$root/build}

command_packages=(g++ ccache cmake ninja-build libtrilinos-kokkos-dev libcli11-dev nlohmann-json3-dev libpng-dev
                  libtiff-dev zlib1g-dev libpugixml-dev libutf8proc-dev pkgconf libopenmpi-dev openmpi-bin)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev python3)
bench_packages=(libbenchmark-dev python3 python3-matplotlib)
lint_packages=(clang-format-19 clang-tidy-22 flake8 git jq mypy shellcheck)
sanitizer_packages=(clang-22 libclang-rt-22-dev llvm-22)

export PATH=$PATH:/usr/local/cuda/bin
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(nproc)}

if ! nvcc=$(command -v "${CUDACXX:-nvcc}"); then
  echo "graphloop needs the CUDA toolkit, 13.0 or later, even to run on a CPU, and ${CUDACXX:-nvcc} was not found." >&2
  echo "Install the toolkit in /usr/local/cuda, or put its bin folder on PATH." >&2
  exit 3
fi

# Installs those of the given Debian packages that are missing. On other systems, CMake says what it cannot find.
install_packages() {
  command -v apt-get > /dev/null || return 0
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2> /dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Configures build/ with the given options. Those of earlier calls stay; a new build/ has only the command.
configure() {
  local first=()
  [[ -f $build/CMakeCache.txt ]] || first=(-DGRAPHLOOP_BUILD_{TESTS,EXAMPLES,BENCHMARKS}'=OFF')
  # In its other modes ccache sees only the device's side of a CUDA file, and would miss a change to the host's.
  local cache=(-DCMAKE_{CXX,CUDA}_COMPILER_LAUNCHER="env;CCACHE_DEPEND=1;$(command -v ccache || true)")
  cmake -S "$root" -B "$build" --log-level=NOTICE "${cache[@]}" "${first[@]}" "$@"
}
