# What builds and runs the program. scripts/run creates it; the tests add tests/environment.yml.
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
  - gxx
  - cmake
  - ninja
  - pkg-config
  - ccache
