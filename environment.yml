# Everything that builds, tests and lints malrefine, but Zydis: see scripts/environment.sh.
name: malrefine
channels: [conda-forge]
dependencies:
  # Toolchain
  - gxx=16.2
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  # Libraries. The build string of libarchive selects the build without GPL code.
  - cli11=2.7
  - libarchive=3.8=lgpl*
  - liblief=0.17
  - openssl=3.6
  - simdjson=4.6
  - tbb-devel=2023.1
  # Tests only. Unicorn is GPL: never link it into anything shipped.
  - clang=22.1
  - compiler-rt=22.1
  - gtest=1.17
  - lld=22.1
  - llvm-tools=22.1
  - pytest=9.1
  - python=3.12
  - unicorn=2.1
  # Linters
  - clang-tools=22.1
  - mypy=1.20
  - ruff=0.16
