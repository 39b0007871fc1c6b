# The toolchain and libraries that `./dev` installs.
name: whyvec
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14
  - cmake
  - ninja
  - pkg-config
  - libfaiss=1.10.0=cpu_openblas*
  - openblas=0.3.34=openmp*
  - rocksdb=11.8.1
  - eigen=5.0.1
  - libhwy=1.4
  - libcrc32c
  - fmt=12
  - cli11=2
  - simdjson=4
  - libzip
  - libarrow=25
  - libparquet=25
  - gtest
  - gmock
  - benchmark=1.9.5
  - python=3.12
  - pip
  - numpy
  - clang=21
  - clangxx=21
  - compiler-rt=21
  - clang-tools=21
  - ruff=0.16
  - mypy=1.20
  - pytest
  - pyarrow=25
