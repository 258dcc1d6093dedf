# rattler-build build --recipe scripts/conda --channel conda-forge --output-dir FOLDER
package:
  name: twinlens
  version: 0.1.0

source:
  path: ../..

build:
  script:
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=$PREFIX -DTWINLENS_TESTS=OFF
    - cmake --build build --parallel $CPU_COUNT
    - cmake --install build
    - $PYTHON -m pip install --no-deps --no-build-isolation .

requirements:
  build:
    - gxx_linux-64
    - cmake
    - ninja
    - pkg-config
  host:
    - libtorch ==2.14.1 cpu*
    - onnxruntime-cpp 1.24.* *cpu
    - libonnx 1.22.*
    - libprotobuf
    - qt6-main 6.11.*
    - graphviz 14.1.*
    - simdjson
    - nlohmann_json
    - cli11
    - libzip
    - fmt
    - magic_enum
    - xxhash
    - icu
    - tomlplusplus
    - libgl-devel
    - python 3.13.*
    - pip
    - hatchling
  run:
    - onnxruntime-cpp 1.24.* *cpu
    - libonnx 1.22.*
    - fonts-conda-ecosystem
    - python
    - tqdm
    - tomlplusplus

tests:
  - script:
      - cd $PREFIX/share/twinlens/example
      - twinlens compare float.pt2 int8.pt2 --inputs inputs --fail-under 10
      - twinlens export float.pt2 int8.pt2 --inputs inputs --output $(mktemp -d)/picture.png
      - python -c "import twinlens; assert twinlens.compare('float.pt2', 'int8.pt2', inputs='inputs', fail_under=10).passed"

about:
  summary: See where a model and its quantized copies differ, and repair them
  license: MIT
  license_file:
    - LICENSE
    - NOTICES.md
