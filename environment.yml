# Everything that builds, tests and lints Twinlens. scripts/run and scripts/test create it.
name: twinlens
channels:
  - conda-forge
dependencies:
  # The program
  - libtorch=2.14.1=cpu*
  - onnxruntime-cpp=1.24.*=*cpu
  - libonnx=1.22
  - libprotobuf
  - qt6-main=6.11
  - graphviz=14.1
  - simdjson
  - nlohmann_json
  - cli11
  - libzip
  - fmt
  - tomlplusplus
  - magic_enum
  - xxhash
  - icu
  - fonts-conda-ecosystem
  # Building
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - ccache
  # Linting
  - clang=22 # for the headers that clang-tidy needs
  - clang-format=22
  - clang-tools=22
  - ruff
  - mypy
  # Tests, fixtures and examples; the program itself never needs Python
  - python=3.13
  - pytorch=2.14.1=cpu*
  - transformers=5
  - scikit-learn
  - safetensors
  - pillow
  - nncf=3
  - pytest
  - pytest-xdist
  - pip
  - pip:
      - torchao==0.18.*
      - onnx
      - onnxruntime
      - onnxscript
      - torch-mlir
      - iree-base-compiler==3.*
      - iree-base-runtime==3.*
