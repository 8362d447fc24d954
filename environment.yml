# Everything that builds, tests and lints malrefine, but Zydis and edlib: see scripts/environment.sh.
name: malrefine
channels: [conda-forge]
dependencies:
  # Toolchain
  - gxx=16.2
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - nodejs=26.10
  # Libraries. The build strings select the builds without GPL code, MKL and CUDA.
  - cli11=2.7
  - eigen=5.0
  - indicators=2.3
  - libarchive=3.8=lgpl*
  - libarrow=25.0=*cpu
  - libhwy=1.4
  - liblief=0.17
  - liblightgbm=4.7=cpu*
  - libparquet=25.0=*cpu
  - libtorch=2.13=cpu_generic*
  - libutf8proc=2.11
  - nlohmann_json=3.12
  - onnxruntime-cpp=1.24=*cpu
  - openssl=3.6
  - simdjson=4.6
  - tbb-devel=2023.1
  # The Python package
  - distributed=2026.8
  - nanobind=2.12
  - python=3.12
  - scikit-build-core=1.1
  # Tests only. Unicorn is GPL: never link it into anything shipped.
  - clang=22.1
  - compiler-rt=22.1
  - gtest=1.17
  - lightgbm=4.7
  - lld=22.1
  - llvm-tools=22.1
  - pyarrow=25.0
  - pytest=9.1
  - pytorch=2.13=cpu_generic*
  - safetensors=0.8
  - scikit-learn=1.9
  - unicorn=2.1
  # Linters
  - clang-tools=22.1
  - mypy=1.20
  - ruff=0.16
  - pip
  - pip: [ghidra-stubs==12.2, yara-x==1.25.0]
