#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "compute/matrix.h"

namespace whyvec::bench {

// Reads the float32 .npy files that the benchmarks write, for programs that must not link Arrow.
inline compute::Matrix read_matrix(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::getline(file.ignore(10), header);
  const std::string start = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  if (!header.starts_with(start)) throw std::invalid_argument(path.string() + " holds no float32 rows");
  std::size_t rows = 0;
  std::size_t columns = 0;
  char comma = 0;
  std::istringstream(header.substr(start.size())) >> rows >> comma >> columns;
  compute::Matrix matrix(rows, columns);
  file.read(reinterpret_cast<char*>(matrix.values().data()),
            static_cast<std::streamsize>(matrix.values().size_bytes()));
  return matrix;
}

}  // namespace whyvec::bench
