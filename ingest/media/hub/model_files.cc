#include "ingest/media/hub/model_files.h"

#include <format>

#include "ingest/media/config.h"
#include "ingest/media/hub/repository.h"
#include "ingest/media/transformers/transformer.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

bool fetch_network(Repository& repository, const std::string& file) {
  if (!repository.fetch(file)) return false;
  repository.fetch(file + "_data");  // Large networks keep their weights there.
  return true;
}

bool fetch_weights(Repository& repository) {
  const Config config = Config::open(repository.folder() / "config.json");
  if (is_known_transformer(config) && repository.fetch(std::string(kWeightsFile))) return true;
  const std::string_view type = config["model_type"].text("");
  if (type == "clip")
    return fetch_network(repository, "onnx/vision_model.onnx") && fetch_network(repository, "onnx/text_model.onnx");
  // The ONNX files of these three give classes or scores, and no features.
  return type != "resnet" && type != "vit" && type != "siglip" && fetch_network(repository, "onnx/model.onnx");
}

}  // namespace

bool is_on_hub(const std::filesystem::path& model) {
  // A mistyped path below a folder that exists is not sent to the Hub.
  std::error_code ignored;
  return is_hub_name(model.native()) && !std::filesystem::exists(model.parent_path(), ignored);
}

bool is_in_cache(const std::string& name) {
  Repository repository(name, {}, true);
  return repository.fetch("config.json") && fetch_weights(repository);
}

ModelFiles fetch_model(const std::string& name, const FetchOptions& options) {
  Repository repository(name, options);
  const bool exists = repository.fetch("config.json");
  if (!exists || !fetch_weights(repository)) {
    throw Error(
        ErrorCode::kNotFound,
        repository.is_offline() ? std::format("{} is not in the Hub's cache, and HF_HUB_OFFLINE is set", name)
        : !exists ? std::format("'{}' is neither a folder nor a model on the Hugging Face Hub", name)
                  : std::format(
                        "{} has no weights in a form that whyvec runs: export it to ONNX with `./dev model {} FOLDER`",
                        name, repository.name()));
  }
  for (const char* file : {"preprocessor_config.json", "tokenizer.json", "tokenizer_config.json", "modules.json",
                           "sentence_bert_config.json", "config_sentence_transformers.json"})
    repository.fetch(file);
  for (const Config& module : Config::open(repository.folder() / "modules.json").list()) {
    const std::string folder(module["path"].text(""));
    if (module["type"].text().ends_with("Pooling") && is_hub_name(folder + "/config.json"))
      repository.fetch(folder + "/config.json");
  }
  return {repository.folder(), std::format("{}@{}", repository.name(), repository.commit())};
}

}  // namespace whyvec::ingest
