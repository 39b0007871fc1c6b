#include "ingest/media/text/text_settings.h"

#include <algorithm>
#include <array>
#include <format>

#include "ingest/input.h"
#include "ingest/media/config.h"

namespace whyvec::ingest {
namespace {

// E5 was trained with prompts, but its config files do not list them, so it is recognised by name.
bool is_e5(const std::filesystem::path& folder) {
  const std::filesystem::path own = folder.has_filename() ? folder : folder.parent_path();
  const bool in_hub_cache = own.parent_path().filename() == "snapshots";
  const std::string names =
      lower_case(std::format("{} {}", (in_hub_cache ? own.parent_path().parent_path() : own).filename().string(),
                             Config::open(folder / "config.json")["_name_or_path"].text("")));
  return !names.contains("instruct") && std::ranges::any_of(std::array{"e5-small", "e5-base", "e5-large"},
                                                            [&](const char* name) { return names.contains(name); });
}

}  // namespace

TextSettings TextSettings::in(const std::filesystem::path& folder) {
  const Config config = Config::open(folder / "config_sentence_transformers.json");
  const auto prompt = [&](std::string_view name) { return std::string(config["prompts"][name].text("")); };
  TextSettings settings{.query_prompt = prompt("query")};
  for (const char* name : {"document", "passage", "corpus"}) {
    if (settings.item_prompt.empty()) settings.item_prompt = prompt(name);
  }
  const auto has_prompts = [&] { return !settings.query_prompt.empty() || !settings.item_prompt.empty(); };
  if (!has_prompts()) settings.query_prompt = settings.item_prompt = prompt(config["default_prompt_name"].text(""));
  if (!has_prompts() && is_e5(folder)) settings = {"query: ", "passage: "};
  if (config["truncate_dim"])
    settings.dimensions = static_cast<std::size_t>(std::max(1.0, config["truncate_dim"].number()));

  for (const Config& module : Config::open(folder / "modules.json").list()) {
    if (!has_prompts() || !module["type"].text().ends_with("Pooling")) continue;
    const Config pooling = Config::open(folder / module["path"].text() / "config.json");
    if (!pooling["include_prompt"].flag(true)) pooling.refuse("pooling that leaves the prompt out");
  }
  return settings;
}

void check_modules_listed(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const char* sign : {"sentence_bert_config.json", "config_sentence_transformers.json", "1_Pooling"}) {
    if (std::filesystem::exists(folder / sign, ignored) && !std::filesystem::exists(folder / "modules.json", ignored))
      reject(folder.string(), std::format("it has {} but no modules.json, which says how to pool: copy the whole "
                                          "model, or give its name on the Hub",
                                          sign));
  }
}

}  // namespace whyvec::ingest
