#include "ingest/media/text/tokenizer.h"

#include <algorithm>
#include <utility>

#include "compute/text.h"
#include "whyvec/error.h"

namespace whyvec::ingest {
namespace {

std::int64_t id_in(const Config& config) { return static_cast<std::int64_t>(config.number()); }

constexpr std::string_view kSpace = " \t\n\r";

}  // namespace

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (std::size_t i = 0, end = 1; i < text.size(); i = end++) {
    while (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80) ++end;
    characters.push_back(text.substr(i, end - i));
  }
  return characters;
}

Tokenizer::Tokenizer(const Config& config, std::size_t most_tokens, bool lower_case, std::string_view padding)
    : most_tokens_(most_tokens),
      lower_case_(lower_case),
      normalisers_(normalisers_in(config["normalizer"])),
      splitters_(splitters_in(config["pre_tokenizer"])),
      subwords_(subwords_in(config["model"])) {
  for (const Config& token : config["added_tokens"].list()) {
    if (token["single_word"].flag(false)) token.refuse("added tokens that are single words");
    const bool normalised = token["normalized"].flag(false);
    const std::string text(token["content"].text());
    added_.push_back({normalised ? normalise(text) : text, id_in(token["id"]), normalised, token["lstrip"].flag(false),
                      token["rstrip"].flag(false)});
    if (text == padding) padding_ = added_.back().id;
  }
  if (!padding.empty() && !padding_) config.refuse("padding that is not among the added tokens");
  std::erase_if(added_, [](const Added& token) { return token.text.empty(); });
  std::ranges::stable_sort(added_, std::greater{}, [](const Added& token) { return token.text.size(); });
  read_frame(config["post_processor"]);
  if (before_.size() + after_.size() >= most_tokens_) config.refuse("special tokens that leave no room for text");
}

void Tokenizer::read_frame(const Config& processor) {
  const std::string_view type = processor["type"].text("ByteLevel");
  if (type == "Sequence") {
    for (const Config& step : processor["processors"].list()) read_frame(step);
  } else if (type == "BertProcessing" || type == "RobertaProcessing") {
    for (const auto& [name, side] : {std::pair("cls", &before_), std::pair("sep", &after_)}) {
      if (processor[name].list().size() != 2) processor.refuse("a special token without an id");
      side->push_back(id_in(processor[name].list()[1]));
    }
  } else if (type == "TemplateProcessing") {
    TokenIds* side = &before_;
    for (const Config& part : processor["single"].list()) {
      if (part["Sequence"]) side = &after_;
      for (const Config& id : processor["special_tokens"][part["SpecialToken"]["id"].text("")]["ids"].list())
        side->push_back(id_in(id));
    }
  } else if (type != "ByteLevel") {
    processor.refuse("the post-processor " + std::string(type));
  }
}

std::string Tokenizer::normalise(std::string text) const {
  for (const TextStep& step : normalisers_) text = std::move(step(text)[0]);
  return text;
}

void Tokenizer::split_added(std::string_view text, bool normalised, TokenIds& ids,
                            const std::function<void(std::string_view)>& between) const {
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size();) {
    const auto token = std::ranges::find_if(added_, [&](const Added& added) {
      return added.normalised == normalised && text.substr(i).starts_with(added.text);
    });
    if (token == added_.end()) {
      ++i;
      continue;
    }
    std::string_view before = text.substr(start, i - start);
    if (token->strips_left) before = before.substr(0, before.find_last_not_of(kSpace) + 1);
    if (!before.empty()) between(before);
    ids.push_back(token->id);
    i += token->text.size();
    start = i = token->strips_right ? std::min(text.size(), text.find_first_not_of(kSpace, i)) : i;
  }
  if (start < text.size()) between(text.substr(start));
}

Tokenizer::Encoded Tokenizer::encode(std::string_view text) const {
  if (!compute::is_utf8(text) || text.contains('\0'))
    throw Error(ErrorCode::kInvalidInput, "the text is not UTF-8, or holds a NUL");
  const std::size_t room = most_tokens_ - after_.size();
  TokenIds ids = before_;
  const auto add_words = [&](std::string_view piece) {
    std::vector<std::string> words = {std::string(piece)};
    for (const TextStep& split : splitters_) {
      for (const std::string& whole : std::exchange(words, {}))
        std::ranges::move(split(whole), std::back_inserter(words));
    }
    for (const std::string& word : words) {
      if (ids.size() <= room && !word.empty()) subwords_(word, ids);
    }
  };
  split_added(lower_case_ ? to_lower_case(std::string(text)) : std::string(text), false, ids,
              [&](std::string_view piece) {
                if (ids.size() <= room) split_added(normalise(std::string(piece)), true, ids, add_words);
              });
  const bool cut = ids.size() > room;
  ids.resize(std::min(ids.size(), room));
  ids.insert(ids.end(), after_.begin(), after_.end());
  if (padding_) ids.resize(most_tokens_, *padding_);
  return {std::move(ids), cut};
}

}  // namespace whyvec::ingest
