# What the scripts share. Sourcing it changes no directory.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${GRAPHLOOP_BUILD_FOLDER:-$root/build}

export PATH=$PATH:/usr/local/cuda/bin
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(nproc)}

# is_older VERSION LEAST
is_older() { ! printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

if ! nvcc=$(command -v "${CUDACXX:-nvcc}"); then
  echo "graphloop needs the CUDA toolkit, 12.8 or later, even to run on a CPU, and ${CUDACXX:-nvcc} was not found." >&2
  echo "Install the toolkit in /usr/local/cuda, or put its bin folder on PATH." >&2
  exit 3
fi
cuda_version=$("$nvcc" --version | sed -n 's/.*release \([0-9.]*\).*/\1/p')
if is_older "$cuda_version" 12.8; then
  echo "graphloop needs the CUDA toolkit, 12.8 or later, and $nvcc is $cuda_version." >&2
  echo "Install one from https://developer.nvidia.com/cuda-downloads, and put its bin folder first on PATH." >&2
  exit 3
fi

# shellcheck source=SCRIPTDIR/../scripts/packages.sh
source "$root/scripts/packages.sh"

# Configures build/ with the given options. Those of earlier calls stay; a new build/ has only the command.
configure() {
  local first=()
  [[ -f $build/CMakeCache.txt ]] || first=(-DGRAPHLOOP_BUILD_{TESTS,EXAMPLES,BENCHMARKS}'=OFF')
  # In its other modes ccache sees only the device's side of a CUDA file, and would miss a change to the host's.
  local cache=(-DCMAKE_{CXX,CUDA}_COMPILER_LAUNCHER="env;CCACHE_DEPEND=1;$(command -v ccache || true)")
  cmake -S "$root" -B "$build" --log-level=NOTICE "${cache[@]}" "${first[@]}" "$@"
}
