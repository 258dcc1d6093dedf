name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/twinlens/ccache
            ~/.cache/twinlens/tidy
          key: checks-${{ github.sha }}
          restore-keys: checks-
      - run: .ci/run
        shell: bash -el {0}
  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: packaging
          create-args: -c conda-forge rattler-build python-build
      - run: python -m build --wheel --outdir "$RUNNER_TEMP/packages"
      - run: rattler-build build --recipe scripts/conda --channel conda-forge --output-dir "$RUNNER_TEMP/conda"
      - run: scripts/bundle "$RUNNER_TEMP/packages/twinlens.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            ${{ runner.temp }}/packages
            ${{ runner.temp }}/conda/linux-64/*.conda
