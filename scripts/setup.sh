# Sourced by scripts/run and scripts/test: creates the environment, enters it, and builds.
# Everything here talks on standard error, so that standard output is the program's alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${TWINLENS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/twinlens}

# The folder is named for the file's content, so that checkouts of two versions can coexist.
environment=$cache/env-$(sha256sum <"$root/environment.yml" | cut -c1-12)

create_environment() {
  [ -e "$environment/.complete" ] && return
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
  echo "Creating the environment in $environment (about 4.5 GB, once)"
  rm -rf "$environment"
  mkdir -p "$cache"
  # The tool writes a temporary file beside the list, so it gets a copy outside the checkout.
  cp "$root/environment.yml" "$environment.yml"
  "$tool" env create --yes --prefix "$environment" --file "$environment.yml"
  rm "$environment.yml"
  touch "$environment/.complete"
}

enter_environment() {
  create_environment >&2
  export PATH=$environment/bin:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
}

# build TARGET...
build() {
  if [ "$(cat "$root/build/.environment" 2>/dev/null)" != "$environment" ]; then
    cmake --fresh -S "$root" -B "$root/build" -G Ninja --log-level=WARNING \
      -DCMAKE_PREFIX_PATH="$environment" -DCMAKE_CXX_COMPILER="$environment/bin/g++" \
      -DCMAKE_CXX_COMPILER_LAUNCHER="$environment/bin/ccache" \
      -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DPython_EXECUTABLE="$environment/bin/python" >&2
    echo "$environment" >"$root/build/.environment"
  fi
  cmake --build "$root/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "$@" >&2
}
