# What `./dev build --cuda` installs beside environment.yml. This FAISS takes the place of the CPU's.
name: whyvec-cuda
channels:
  - conda-forge
dependencies:
  - libfaiss=1.10.0=cuda129_openblas*
  - openblas=0.3.34=openmp*
  - cuda-version=12.9  # FAISS is built for no later one.
  - gxx_impl_linux-64=14  # The newest host compiler that this nvcc takes. It compiles only the .cu files.
  - cuda-nvcc-impl
  - cuda-cudart-dev
  - cuda-cccl
  - libcublas-dev
  - libcurand-dev  # Only for clang-tidy.
  - patchelf
