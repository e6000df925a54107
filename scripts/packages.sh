# The Debian or Ubuntu packages that the scripts need, and how they are installed. common.sh sources it.

command_packages=(g++ ccache cmake ninja-build libtrilinos-kokkos-dev libcli11-dev nlohmann-json3-dev libpng-dev
                  libtiff-dev zlib1g-dev libpugixml-dev libutf8proc-dev pkgconf libopenmpi-dev openmpi-bin)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev python3)
bench_packages=(libbenchmark-dev python3 python3-matplotlib)
lint_packages=(clang-format-19 clang-tidy-22 flake8 git jq mypy shellcheck)
sanitizer_packages=(clang-22 libclang-rt-22-dev llvm-22)

# Prints the upstream version of the package that apt has or would install, or nothing if there is no such package.
offered_version() {
  LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9]*:\)\?\([0-9][0-9.]*\).*/\2/p'
}

# check_version PACKAGE LEAST OWN REMEDY says what is too old, if anything. OWN is the version of a copy that the
# build would take in place of the package's, and may be empty.
check_version() {
  local version=${3:-$(offered_version "$1")}
  if [[ -n $version ]] && is_older "$version" "$2"; then echo "$1 is $version, and must be $2 or later. $4"; fi
}

# Prints a line for each thing that installing the given packages would still leave too old or missing.
find_obstacles() {
  local package
  check_version cmake 3.25 "$(cmake --version 2> /dev/null | sed -n 's/^cmake version //p')" \
    "Run 'pip install cmake', or get it from https://apt.kitware.com, and put it first on PATH."
  check_version g++ 11 "$("${CXX:-g++}" -dumpversion 2> /dev/null)" \
    "Install a newer one, and name it in CXX and CUDAHOSTCXX."
  [[ -v TIFF_ROOT ]] || check_version libtiff-dev 4.5 "" \
    "Build libtiff from https://libtiff.gitlab.io/libtiff/, and set TIFF_ROOT to where you install it."
  for package; do
    [[ -n $(offered_version "$package") ]] || echo "apt does not offer $package. On Ubuntu, enable the universe repository."
  done
}

# Installs those of the given packages that are missing, unless the build could not succeed with them. On a system
# without apt, CMake says what it cannot find.
install_packages() {
  command -v apt-get > /dev/null || return 0
  local package obstacles missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2> /dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  obstacles=$(find_obstacles "${missing[@]}")
  if [[ -n $obstacles ]]; then
    printf 'graphloop cannot be built with the packages of this system, so nothing was installed.\n%s\n' "$obstacles" >&2
    exit 3
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}
