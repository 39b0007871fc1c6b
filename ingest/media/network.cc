#include "ingest/media/network.h"

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <algorithm>
#include <format>
#include <ranges>

#include "ingest/input.h"

namespace whyvec::ingest {

struct Network::Session {
  Ort::Env environment{ORT_LOGGING_LEVEL_FATAL, "whyvec"};
  Ort::Session session{nullptr};
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

Network::Network(const std::filesystem::path& file, int threads) : name_(file), session_(std::make_unique<Session>()) {
  try {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(threads).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    options.AddConfigEntry("session.force_spinning_stop", "1");
    session_->session = Ort::Session(session_->environment, file.c_str(), options);
    session_->inputs = session_->session.GetInputNames();
    session_->outputs = session_->session.GetOutputNames();
  } catch (const Ort::Exception& error) {
    reject(name_, std::format("ONNX Runtime cannot load it: {:.300}", error.what()));
  }
}

Network::~Network() = default;

bool Network::gives(const std::string& output) const { return std::ranges::count(session_->outputs, output) > 0; }

Tensor Network::run(const std::map<std::string, Feed>& feeds, const std::string& output) const {
  if (!gives(output))
    reject(name_, std::format("it has no output '{}': fetch the original model with `./dev model`", output));
  return std::move(run(feeds, std::span(&output, 1))[0]);
}

std::map<std::string, Tensor> Network::run(const std::map<std::string, Feed>& feeds) const {
  std::map<std::string, Tensor> all;
  for (Tensor& tensor : run(feeds, session_->outputs)) all.emplace(session_->outputs[all.size()], std::move(tensor));
  return all;
}

std::vector<Tensor> Network::run(const std::map<std::string, Feed>& feeds, std::span<const std::string> outputs) const {
  try {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    std::vector<const char*> names;
    std::vector<Ort::Value> values;
    for (const std::string& name : session_->inputs) {
      const auto feed = feeds.find(name);
      if (feed == feeds.end()) reject(name_, std::format("it needs the input '{}', which whyvec does not know", name));
      const auto wrap = [&, &shape = feed->second.shape]<class T>(std::span<const T> given) {
        return Ort::Value::CreateTensor(memory, const_cast<T*>(given.data()), given.size(), shape.data(), shape.size());
      };
      names.push_back(name.c_str());
      values.push_back(std::visit(wrap, feed->second.values));
    }
    const auto wanted = outputs | std::views::transform(&std::string::c_str) | std::ranges::to<std::vector>();
    std::vector<Tensor> tensors;
    for (const Ort::Value& result : session_->session.Run(Ort::RunOptions(), names.data(), values.data(), values.size(),
                                                          wanted.data(), wanted.size())) {
      const auto type = result.GetTensorTypeAndShapeInfo();
      if (type.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
        reject(name_, std::format("its output '{}' is not float32", outputs[tensors.size()]));
      const auto* first = result.GetTensorData<float>();
      tensors.push_back({type.GetShape(), {first, first + type.GetElementCount()}});
    }
    return tensors;
  } catch (const Ort::Exception& error) {
    reject(name_, std::format("ONNX Runtime cannot run it: {:.300}", error.what()));
  }
}

}  // namespace whyvec::ingest
