# What tests and lints Twinlens, and makes its examples. scripts/test creates it.
name: twinlens-tests
channels:
  - conda-forge
dependencies:
  # Linting
  - clang=22 # for the headers that clang-tidy needs
  - clang-format=22
  - clang-tools=22
  - ruff
  - mypy
  - actionlint
  # Tests, fixtures and examples
  - python=3.13
  - pytorch=2.14.1=cpu*
  - transformers=5
  - scikit-learn
  - safetensors
  - pillow
  - nncf=3
  - pytest
  - pytest-xdist
  # For the Python package
  - hatchling
  - tqdm
  - pandas
  - ipykernel
  - nbclient
  - pip
  - pip:
      - torchao==0.18.*
      - onnx
      - onnxruntime
      - onnxscript
      - polygraphy
      - ray
      - torch-mlir
      - iree-base-compiler==3.*
      - iree-base-runtime==3.*
