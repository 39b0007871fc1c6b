cmake_minimum_required(VERSION 3.25)
project(whyvec VERSION 0.1.0 LANGUAGES C CXX)

option(WHYVEC_TOOLS "Build the file readers and the command line" ON)
option(WHYVEC_DEVELOP "Build tests and benchmarks, with warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(OpenMP REQUIRED COMPONENTS CXX)
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(faiss CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(Crc32c CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(RocksDB CONFIG REQUIRED)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-math-errno -fno-semantic-interposition)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-march=x86-64-v2)
endif()
if(WHYVEC_DEVELOP)
  add_compile_options(-Werror)
endif()
include_directories(${PROJECT_SOURCE_DIR})

function(sources_in variable)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

sources_in(core compute concepts storage index query engine)
add_library(whyvec STATIC ${core})
add_library(whyvec::whyvec ALIAS whyvec)
target_compile_features(whyvec PUBLIC cxx_std_20)
target_include_directories(whyvec PUBLIC ${PROJECT_SOURCE_DIR}/include)
# The kernels keep arrays of vectors, which scalable targets lack. The other targets left out add nothing.
set(whyvec_definitions EIGEN_USE_BLAS EIGEN_DONT_PARALLELIZE
  "HWY_DISABLED_TARGETS=(HWY_SSE4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV)")
target_compile_definitions(whyvec PRIVATE ${whyvec_definitions})
# With coalescing, GCC keeps two copies of each accumulator of the integer kernels, and spills them.
set_source_files_properties(compute/byte_matrix.cc compute/nibbles.cc
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
target_link_libraries(whyvec PRIVATE
  OpenMP::OpenMP_CXX BLAS::BLAS Eigen3::Eigen faiss hwy::hwy hwy::hwy_contrib fmt::fmt Crc32c::crc32c
  RocksDB::rocksdb-shared)

if(NOT WHYVEC_TOOLS)
  return()
endif()

find_package(Arrow CONFIG REQUIRED)
find_package(Parquet CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

sources_in(files ingest render)
add_library(whyvec_files STATIC ${files})
add_library(whyvec::files ALIAS whyvec_files)
target_link_libraries(whyvec_files PUBLIC whyvec
  PRIVATE Arrow::arrow_shared Parquet::parquet_shared simdjson::simdjson libzip::zip fmt::fmt)

sources_in(cli cli)
add_executable(whyvec_cli ${cli})
set_target_properties(whyvec_cli PROPERTIES OUTPUT_NAME whyvec)
target_compile_definitions(whyvec_cli PRIVATE WHYVEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(whyvec_cli PRIVATE whyvec_files CLI11::CLI11 fmt::fmt)

if(NOT WHYVEC_DEVELOP)
  return()
endif()

find_package(benchmark CONFIG REQUIRED)
add_executable(whyvec_bench bench/bench.cc)
target_link_libraries(whyvec_bench PRIVATE whyvec_files benchmark::benchmark fmt::fmt)

enable_testing()
add_subdirectory(tests)
