cmake_minimum_required(VERSION 4.4)
project(whyvec VERSION 0.2.0 LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "whyvec needs GCC 16 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}. ./dev build installs it.")
endif()

option(WHYVEC_TOOLS "Build the file readers, the encoders and the command line" ON)
option(WHYVEC_CUDA "Build for NVIDIA GPUs too; needs a FAISS that was built for them" OFF)
option(WHYVEC_PYTHON "Build the Python package" OFF)
option(WHYVEC_DEVELOP "Build tests and benchmarks, with warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)  # A third less work than batches of 8.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(faiss CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Crc32c CONFIG REQUIRED)
find_package(GeographicLib CONFIG REQUIRED)
find_package(nanoflann CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_path(stemmer_folder libstemmer.h)
if(NOT stemmer_folder)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH CC=${CMAKE_C_COMPILER} AR=${CMAKE_AR}
    ${PROJECT_SOURCE_DIR}/package/install-stemmer ${PROJECT_BINARY_DIR}/snowball COMMAND_ERROR_IS_FATAL ANY)
  find_path(stemmer_folder libstemmer.h HINTS ${PROJECT_BINARY_DIR}/snowball/include REQUIRED)
endif()
find_library(stemmer_library stemmer HINTS ${stemmer_folder}/../lib REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(RocksDB CONFIG REQUIRED)

set(cxx_options -Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-math-errno -fno-semantic-interposition)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND cxx_options -march=x86-64-v2)
endif()
if(WHYVEC_DEVELOP)
  list(APPEND cxx_options -Werror)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")
include_directories(${PROJECT_SOURCE_DIR})

function(sources_in variable)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Makes NAME.inc, a string literal, of each text file.
function(embed target)
  foreach(file ${ARGN})
    file(READ ${file} text)
    cmake_path(GET file FILENAME name)
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()

# All that sees FAISS's or CUDA's headers is apart, so that turning CUDA on or off compiles nothing else again.
set(on_faiss compute/faiss_file.cc compute/gpu/gpu_index.cc compute/kmeans.cc)
list(TRANSFORM on_faiss PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(whyvec_device OBJECT ${on_faiss})
target_include_directories(whyvec_device PRIVATE include)
set_target_properties(whyvec_device PROPERTIES UNITY_BUILD OFF)
set(device_libraries faiss)
if(WHYVEC_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES "75;80-real;90-real" CACHE STRING "Newer cards compile the first one's PTX")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # FAISS and whyvec must share one runtime.
  enable_language(CUDA)
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")  # They hold the libraries of nvcc's host compiler, which is an older one.
  find_package(CUDAToolkit 12 REQUIRED)
  target_sources(whyvec_device PRIVATE compute/cuda/runtime.cc compute/cuda/sort.cu engine/cuda/kernels.cu)
  # nvcc 12.9 stops at C++20, and so must the headers that the .cu files include.
  set_target_properties(whyvec_device PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CUDA_STANDARD 20)
  target_compile_options(whyvec_device PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -lineinfo>)
  list(APPEND device_libraries CUDA::cudart CUDA::cublas)
else()
  target_sources(whyvec_device PRIVATE engine/cuda/absent.cc)
endif()
target_link_libraries(whyvec_device PRIVATE ${device_libraries})

sources_in(core compute compute/gpu compute/neural compute/quantisation concepts concepts/training storage index index/* query query/*
  indexing engine engine/build shards geo/* methods/concepts)
list(REMOVE_ITEM core ${on_faiss})
add_library(whyvec STATIC ${core} $<TARGET_OBJECTS:whyvec_device>)
list(TRANSFORM device_libraries REPLACE "(.+)" "$<LINK_ONLY:\\1>" OUTPUT_VARIABLE to_link)
target_link_libraries(whyvec INTERFACE ${to_link})
add_library(whyvec::whyvec ALIAS whyvec)
target_compile_features(whyvec PUBLIC cxx_std_23)
target_include_directories(whyvec PUBLIC ${PROJECT_SOURCE_DIR}/include)
# The kernels keep arrays of vectors, which scalable targets lack. The other targets left out add nothing.
set(whyvec_definitions EIGEN_USE_BLAS EIGEN_DONT_PARALLELIZE
  "HWY_DISABLED_TARGETS=(HWY_SSE4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV)")
target_compile_definitions(whyvec PRIVATE ${whyvec_definitions})
# Highway includes each of these once for every target. Without inlining they are a hundred times slower.
set(integer_kernels compute/neural/linear.cc compute/quantisation/byte_matrix.cc compute/quantisation/sq4.cc)
set_source_files_properties(${integer_kernels} compute/dense.cc compute/neural/operators.cc compute/select.cc compute/quantisation/binary_codes.cc
  compute/quantisation/sketches.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
# With coalescing, GCC keeps two copies of each accumulator of the integer kernels, and spills them.
set_property(SOURCE ${integer_kernels} APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
target_link_libraries(whyvec PRIVATE
  OpenMP::OpenMP_CXX BLAS::BLAS Eigen3::Eigen hwy::hwy hwy::hwy_contrib Crc32c::crc32c
  RocksDB::rocksdb-shared GeographicLib::GeographicLib nanoflann::nanoflann ICU::uc ${stemmer_library})
target_include_directories(whyvec SYSTEM PRIVATE ${stemmer_folder})

if(NOT WHYVEC_TOOLS)
  if(PROJECT_IS_TOP_LEVEL)
    include(package/install.cmake)
  endif()
  return()
endif()

find_package(Arrow CONFIG REQUIRED)
find_package(Parquet CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

sources_in(files ingest ingest/formats ingest/export render)
add_library(whyvec_files STATIC ${files})
add_library(whyvec::files ALIAS whyvec_files)
target_link_libraries(whyvec_files PUBLIC whyvec
  PRIVATE Arrow::arrow_shared Parquet::parquet_shared simdjson::simdjson libzip::zip utf8proc::utf8proc)

find_package(onnxruntime CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(vips REQUIRED IMPORTED_TARGET vips-cpp glib-2.0 gmodule-no-export-2.0 libtiff-4>=4.7)

sources_in(media ingest/media ingest/media/* methods/ingest render/pictures)
add_library(whyvec_media STATIC ${media})
embed(whyvec_media ingest/media/geo_words.txt ingest/media/photo_words.txt ingest/media/text_words.txt render/land.txt)
add_library(whyvec::media ALIAS whyvec_media)
target_link_libraries(whyvec_media PUBLIC whyvec_files
  PRIVATE CURL::libcurl onnxruntime::onnxruntime PkgConfig::vips simdjson::simdjson)

sources_in(app app)
add_library(whyvec_app STATIC ${app})
target_link_libraries(whyvec_app PUBLIC whyvec_media)

find_path(httplib_folder httplib.h REQUIRED)

sources_in(server server)
add_library(whyvec_server OBJECT ${server})
file(GLOB page CONFIGURE_DEPENDS server/page/*)
embed(whyvec_server ${page})
target_include_directories(whyvec_server SYSTEM PRIVATE ${httplib_folder})
target_compile_definitions(whyvec_server PRIVATE WHYVEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(whyvec_server PRIVATE whyvec_app simdjson::simdjson)

sources_in(cli cli)
add_executable(whyvec_cli ${cli})
set_target_properties(whyvec_cli PROPERTIES OUTPUT_NAME whyvec)
target_compile_options(whyvec_cli PRIVATE $<$<CONFIG:Release>:-O1>)  # It only parses options, and compiles much sooner.
target_compile_definitions(whyvec_cli PRIVATE WHYVEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(whyvec_cli PRIVATE whyvec_server whyvec_app CLI11::CLI11)

if(WHYVEC_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(package/install.cmake)
endif()
if(NOT WHYVEC_DEVELOP)
  return()
endif()

find_package(benchmark CONFIG REQUIRED)
add_library(whyvec_bench_tasks OBJECT bench/programs/main.cc bench/programs/tasks.cc bench/programs/places.cc
  bench/programs/survey.cc bench/programs/text_survey.cc bench/programs/words.cc)
target_link_libraries(whyvec_bench_tasks PUBLIC whyvec benchmark::benchmark)
add_executable(whyvec_bench bench/programs/over_fetch.cc)
target_link_libraries(whyvec_bench PRIVATE whyvec_bench_tasks faiss)

add_library(whyvec_example OBJECT EXCLUDE_FROM_ALL examples/backend/backend.cc)  # For clang-tidy.
target_link_libraries(whyvec_example PRIVATE whyvec)

enable_testing()
add_subdirectory(tests)
