# Sourced by scripts/run and scripts/test: creates the environment, enters it, and builds.
# Everything here talks on standard error, so that standard output is the program's alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${TWINLENS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/twinlens}

# The folders are named for their lists' content, so that checkouts of two versions can coexist.
environment=$cache/env-$(sha256sum <"$root/environment.yml" | cut -c1-12)
test_environment=$cache/tests-$(sha256sum <"$root/tests/environment.yml" | cut -c1-12)

# create_environment FOLDER LIST
create_environment() {
  [ -e "$1/.complete" ] && return
  local tool
  tool=$(type -P micromamba mamba conda | head -n 1) || true
  tool=${tool:-${MAMBA_EXE:-${CONDA_EXE:-}}}
  if [ -z "$tool" ]; then
    echo "Twinlens gets its libraries from conda-forge, and needs micromamba, mamba"
    echo "or conda on the PATH for that. Install one and run this again:"
    echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    echo "To build against libraries of your own instead, see docs/development.md."
    exit 2
  fi
  echo "Creating the environment of ${2#"$root/"} in $1. This happens once."
  rm -rf "$1"
  mkdir -p "$cache"
  # The tool writes a temporary file beside the list, so it gets a copy outside the checkout.
  cp "$2" "$1.yml"
  # The downloads, glibc's locales and GCC's other compilers would take over a gigabyte.
  CONDA_PKGS_DIRS=${CONDA_PKGS_DIRS:-$1.packages} \
    "$tool" env create --yes --prefix "$1" --file "$1.yml" || exit
  rm -rf "$1.yml" "$1.packages" "$1"/*-linux-gnu/sysroot/usr/lib64/locale
  rm -f "$1"/libexec/gcc/*/*/{cc1obj,cc1objplus,lto1}
  touch "$1/.complete"
}

enter_environment() {
  create_environment "$environment" "$root/environment.yml" >&2
  export PATH=$environment/bin:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  export CCACHE_DEPEND=1 # Otherwise a file that is not in the cache is preprocessed twice.
}

enter_test_environment() {
  enter_environment
  create_environment "$test_environment" "$root/tests/environment.yml" >&2
  export PATH=$test_environment/bin:$PATH
}

# build TARGET...
build() {
  local tests=OFF
  [ -e "$test_environment/.complete" ] && tests=ON
  local wanted="$environment $test_environment $tests"
  if [ "$(cat "$root/build/.environment" 2>/dev/null)" != "$wanted" ]; then
    # Libraries are looked for along the PATH too, and none may come from the tests' environment.
    PATH=${PATH//"$test_environment/bin:"/} cmake --fresh -S "$root" -B "$root/build" -G Ninja \
      --log-level=WARNING --no-warn-unused-cli -DCMAKE_PREFIX_PATH="$environment" \
      -DCMAKE_CXX_COMPILER="$environment/bin/g++" -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
      -DCMAKE_CXX_COMPILER_LAUNCHER="$environment/bin/ccache" -DTWINLENS_TESTS=$tests \
      -DPython_EXECUTABLE="$test_environment/bin/python" >&2
    echo "$wanted" >"$root/build/.environment"
  fi
  cmake --build "$root/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "$@" >&2
}
