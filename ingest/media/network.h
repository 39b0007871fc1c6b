#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace whyvec::ingest {

struct Tensor {
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

// An ONNX file, run by ONNX Runtime on the CPU. Safe to share between threads.
class Network {
 public:
  struct Feed {
    std::vector<std::int64_t> shape;
    std::variant<std::span<const float>, std::span<const std::int64_t>> values;
  };

  // Each run uses `threads` threads.
  Network(const std::filesystem::path& file, int threads);
  ~Network();

  bool gives(const std::string& output) const;

  // Feeds that are not inputs of the network are ignored.
  Tensor run(const std::map<std::string, Feed>& feeds, const std::string& output) const;
  std::map<std::string, Tensor> run(const std::map<std::string, Feed>& feeds) const;  // Gives every output.

 private:
  std::vector<Tensor> run(const std::map<std::string, Feed>& feeds, std::span<const std::string> outputs) const;

  struct Session;
  std::string name_;
  std::unique_ptr<Session> session_;
};

}  // namespace whyvec::ingest
