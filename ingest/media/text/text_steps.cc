// A tokenizer's normalisers and pre-tokenisers, on GLib's Unicode tables and regular expressions.

#include <glib.h>

#include <array>
#include <cstring>
#include <memory>
#include <optional>

#include "ingest/media/text/tokenizer.h"

namespace whyvec::ingest {
namespace {

using Pieces = std::vector<std::string>;

std::string taken(gchar* text) { return std::unique_ptr<gchar, void (*)(void*)>(text, g_free).get(); }

std::string utf8_of(gunichar c) {
  std::array<char, 6> bytes{};
  return {bytes.data(), static_cast<std::size_t>(g_unichar_to_utf8(c, bytes.data()))};
}

class Pattern {
 public:
  Pattern(const std::string& pattern, const Config& source)
      : regex_(g_regex_new(pattern.c_str(), G_REGEX_OPTIMIZE, G_REGEX_MATCH_NOTEMPTY, nullptr), [](GRegex* regex) {
          if (regex != nullptr) g_regex_unref(regex);
        }) {
    if (!regex_) source.refuse("the pattern " + pattern);
  }

  // As a tokenizer.json gives one.
  explicit Pattern(const Config& config)
      : Pattern(config["Regex"] ? std::string(config["Regex"].text())
                                : taken(g_regex_escape_string(std::string(config["String"].text()).c_str(), -1)),
                config) {}

  // Calls visit(piece, whether it matched) for all the text, in order.
  template <class Visit>
  void scan(const std::string& text, const Visit& visit) const {
    GMatchInfo* match = nullptr;
    g_regex_match_full(regex_.get(), text.c_str(), std::ssize(text), 0, G_REGEX_MATCH_DEFAULT, &match, nullptr);
    const std::unique_ptr<GMatchInfo, void (*)(GMatchInfo*)> owner(match, g_match_info_free);
    int done = 0;
    for (int first = 0, end = 0; g_match_info_matches(match) != 0; g_match_info_next(match, nullptr)) {
      g_match_info_fetch_pos(match, 0, &first, &end);
      if (done < first) visit(std::string(text.begin() + done, text.begin() + first), false);
      visit(std::string(text.begin() + first, text.begin() + end), true);
      done = end;
    }
    if (done < std::ssize(text)) visit(std::string(text.begin() + done, text.end()), false);
  }

 private:
  std::shared_ptr<GRegex> regex_;
};

TextStep rewriting(const Pattern& pattern, const std::function<std::string(const std::string&)>& rewrite) {
  return [=](const std::string& text) {
    Pieces result(1);
    pattern.scan(text, [&](const std::string& piece, bool matched) { result[0] += matched ? rewrite(piece) : piece; });
    return result;
  };
}

TextStep replacing(const Pattern& pattern, std::string_view with) {
  return rewriting(pattern, [content = std::string(with)](const std::string& /*match*/) { return content; });
}

TextStep keeping(const Pattern& pattern, bool matches, bool others) {
  return [=](const std::string& text) {
    Pieces pieces;
    pattern.scan(text, [&](std::string piece, bool matched) {
      if (matched ? matches : others) pieces.push_back(std::move(piece));
    });
    return pieces;
  };
}

// Each match ends a piece.
TextStep ending_at(const Pattern& pattern) {
  return [=](const std::string& text) {
    Pieces pieces(1);
    pattern.scan(text, [&](const std::string& piece, bool matched) {
      pieces.back() += piece;
      if (matched) pieces.emplace_back();
    });
    return pieces;
  };
}

TextStep in_form(GNormalizeMode form) {
  return [form](const std::string& text) { return Pieces{taken(g_utf8_normalize(text.c_str(), -1, form))}; };
}

Pieces lowering(const std::string& text) { return {to_lower_case(text)}; }

// SentencePiece's table: a double-array trie from text to offsets, and the replacements that they point to.
class CharacterMap {
 public:
  explicit CharacterMap(const Config& config) {
    std::string bytes(config["precompiled_charsmap"].text());
    gsize size = 0;
    if (bytes.size() > 8) g_base64_decode_inplace(bytes.data(), &size);
    std::uint32_t trie_bytes = 0;
    if (size >= 4) std::memcpy(&trie_bytes, bytes.data(), 4);
    if (trie_bytes < 4 || trie_bytes > size - 4) config.refuse("this precompiled_charsmap");
    units_.resize(trie_bytes / 4);
    std::memcpy(units_.data(), &bytes[4], 4 * units_.size());
    replacements_ = bytes.substr(4 + trie_bytes, size - 4 - trie_bytes);
  }

  std::string apply(const std::string& grapheme) const {
    if (const auto whole = grapheme.size() < 6 ? find(grapheme) : std::nullopt) return *whole;
    std::string result;
    for (const std::string_view character : characters_of(grapheme))
      result += find(character).value_or(std::string(character));
    return result;
  }

 private:
  // The replacement of the text's shortest prefix that has one.
  std::optional<std::string> find(std::string_view text) const {
    const auto offset_of = [](std::uint32_t unit) { return (unit >> 10U) << ((unit & 0x200U) >> 6U); };
    std::uint32_t node = offset_of(units_[0]);
    for (const char byte : text) {
      node ^= static_cast<unsigned char>(byte);
      const std::uint32_t unit = units_.at(node);
      if ((unit & 0x8000'00FFU) != static_cast<unsigned char>(byte)) break;
      node ^= offset_of(unit);
      if ((unit & 0x100U) != 0) return &replacements_.at(units_.at(node) & 0x7FFF'FFFFU);
    }
    return std::nullopt;
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

std::vector<TextStep> bert_normalisers(const Config& config) {
  std::vector<TextStep> steps;
  if (config["clean_text"].flag(true)) {
    steps.push_back(replacing({R"((?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\x{FFFD}])", config}, ""));
    steps.push_back(replacing({R"([^\S ])", config}, " "));
  }
  if (config["handle_chinese_chars"].flag(true)) {
    const Pattern chinese(R"([\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF})"
                          R"(\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}])",
                          config);
    steps.push_back(rewriting(chinese, [](const std::string& c) { return ' ' + c + ' '; }));
  }
  const bool lowers = config["lowercase"].flag(true);
  if (config["strip_accents"].flag(lowers))
    steps.insert(steps.end(), {in_form(G_NORMALIZE_NFD), replacing({R"(\p{Mn})", config}, "")});
  if (lowers) steps.emplace_back(lowering);
  return steps;
}

// Each byte becomes a printable character.
Pieces spelling_bytes(const std::string& text) {
  static const auto kSpellings = [] {
    std::array<std::string, 256> spellings;
    gunichar next = 256;
    for (gunichar b = 0; b < 256; ++b)
      spellings[b] = utf8_of((b > 32 && b < 127) || (b > 160 && b != 173) ? b : next++);
    return spellings;
  }();
  Pieces result(1);
  for (const char byte : text) result[0] += kSpellings[static_cast<unsigned char>(byte)];
  return result;
}

TextStep starting_with(const std::string& mark) {
  return [mark](const std::string& text) { return Pieces{text.starts_with(mark) ? text : mark + text}; };
}

std::vector<TextStep> in_sequence(const Config& list, std::vector<TextStep> (*steps_in)(const Config&)) {
  std::vector<TextStep> steps;
  for (const Config& part : list.list()) std::ranges::move(steps_in(part), std::back_inserter(steps));
  return steps;
}

}  // namespace

std::string to_lower_case(const std::string& text) {
  std::string lower;
  for (const char* c = text.c_str(); *c != '\0'; c = g_utf8_next_char(c))
    lower += g_utf8_get_char(c) == U'İ' ? "i\u0307" : utf8_of(g_unichar_tolower(g_utf8_get_char(c)));
  return lower;
}

std::vector<TextStep> normalisers_in(const Config& config) {
  const std::string_view type = config["type"].text("Sequence");
  if (type == "Sequence") return in_sequence(config["normalizers"], normalisers_in);
  if (type == "BertNormalizer") return bert_normalisers(config);
  if (type == "Lowercase") return {lowering};
  if (type == "NFC") return {in_form(G_NORMALIZE_NFC)};
  if (type == "NFKC") return {in_form(G_NORMALIZE_NFKC)};
  if (type == "Strip") {
    std::vector<TextStep> steps;
    if (config["strip_left"].flag(true)) steps.push_back(replacing({R"(\A\s+)", config}, ""));
    if (config["strip_right"].flag(true)) steps.push_back(replacing({R"((?<!\s)\s+\z)", config}, ""));
    return steps;
  }
  if (type == "Replace") return {replacing(Pattern(config["pattern"]), config["content"].text())};
  if (type != "Precompiled") config.refuse("the normalizer " + std::string(type));
  return {rewriting({R"(\X)", config}, [map = CharacterMap(config)](const std::string& g) { return map.apply(g); })};
}

std::vector<TextStep> splitters_in(const Config& config) {
  const std::string_view type = config["type"].text("Sequence");
  if (type == "Sequence") return in_sequence(config["pretokenizers"], splitters_in);
  if (type == "WhitespaceSplit") return {keeping({R"(\S+)", config}, true, false)};
  if (type == "BertPreTokenizer")
    return {keeping({R"([\p{P}!-/:-@\[-`{-~]|[^\s\p{P}!-/:-@\[-`{-~]+)", config}, true, false)};
  if (type == "Split") {
    const std::string_view behaviour = config["behavior"].text();
    if (behaviour == "MergedWithPrevious" && !config["invert"].flag(false))
      return {ending_at(Pattern(config["pattern"]))};
    if (behaviour != "Removed" && behaviour != "Isolated") config.refuse("a split that is " + std::string(behaviour));
    const bool inverted = config["invert"].flag(false);
    return {
        keeping(Pattern(config["pattern"]), behaviour == "Isolated" || inverted, behaviour == "Isolated" || !inverted)};
  }
  std::vector<TextStep> steps;
  if (type == "ByteLevel") {
    if (config["add_prefix_space"].flag(true)) steps.push_back(starting_with(" "));
    if (config["use_regex"].flag(true))
      steps.push_back(
          keeping({R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)", config}, true, true));
    steps.emplace_back(spelling_bytes);
    return steps;
  }
  if (type != "Metaspace" || config["prepend_scheme"].text("always") == "first")
    config.refuse("the pre-tokenizer " + std::string(type) + " with these settings");
  const std::string mark(config["replacement"].text());
  steps.push_back(replacing({" ", config}, mark));
  if (config["add_prefix_space"].flag(true) && config["prepend_scheme"].text("always") == "always")
    steps.push_back(starting_with(mark));
  if (config["split"].flag(true)) steps.push_back(keeping({mark + "[^" + mark + "]*", config}, true, true));
  return steps;
}

}  // namespace whyvec::ingest
