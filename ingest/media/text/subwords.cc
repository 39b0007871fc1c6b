// The three ways in which tokenizers cut a word: WordPiece, BPE and Unigram.

#include <algorithm>
#include <bit>
#include <format>
#include <limits>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "ingest/media/text/tokenizer.h"

namespace whyvec::ingest {
namespace {

// Numbers for pieces of text. Only the pieces' 64-bit hashes are kept, so that a million of them load in milliseconds.
class Vocabulary {
 public:
  Vocabulary() = default;
  explicit Vocabulary(const Config& ids) {
    ids.for_each_number([&](std::string_view piece, double id) { add(piece, static_cast<std::int64_t>(id)); });
    finish();
  }

  // Call finish() after the last add(). Of two equal pieces, the later counts.
  void add(std::string_view piece, std::int64_t id) { slots_.push_back({hash_of(piece), id}); }
  void finish() {
    const std::size_t size = std::bit_ceil(slots_.size() * 3 / 2 + 1);
    for (const Slot& entry : std::exchange(slots_, std::vector<Slot>(size))) slots_[place_of(entry.hash)] = entry;
  }

  std::optional<std::int64_t> find(std::string_view piece) const {
    const Slot& slot = slots_[place_of(hash_of(piece))];
    return slot.hash == 0 ? std::nullopt : std::optional(slot.id);
  }

  // Appends the ids that stand for the text's single bytes. Returns false, and appends none, if one is missing.
  bool append_bytes(std::string_view text, TokenIds& ids) const {
    const auto id_of = [&](unsigned char byte) { return find(std::format("<0x{:02X}>", byte)).value_or(-1); };
    const auto found = text | std::views::transform(id_of);
    if (std::ranges::contains(found, -1)) return false;
    ids.append_range(found);
    return true;
  }

 private:
  struct Slot {
    std::size_t hash = 0;  // 0: free.
    std::int64_t id = 0;
  };

  static std::size_t hash_of(std::string_view piece) { return std::hash<std::string_view>()(piece) | 1UZ << 63U; }

  std::size_t place_of(std::size_t hash) const {
    std::size_t place = hash & (slots_.size() - 1);
    while (slots_[place].hash != 0 && slots_[place].hash != hash) place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  std::vector<Slot> slots_;
};

// Greedily takes the longest matching piece.
class WordPiece {
 public:
  explicit WordPiece(const Config& model)
      : vocabulary_(model["vocab"]),
        unknown_(vocabulary_.find(std::string(model["unk_token"].text())).value_or(0)),
        prefix_(model["continuing_subword_prefix"].text("##")),
        most_characters_(static_cast<std::size_t>(model["max_input_chars_per_word"].number(100))) {}

  void operator()(const std::string& word, TokenIds& ids) const {
    if (characters_of(word).size() > most_characters_) return ids.push_back(unknown_);
    const std::size_t before = ids.size();
    for (std::size_t start = 0; start < word.size();) {
      std::string piece = (start > 0 ? prefix_ : "") + word.substr(start);
      std::size_t end = word.size();
      for (; end > start && !vocabulary_.find(piece); --end) piece.pop_back();
      if (end == start) {
        ids.resize(before);
        return ids.push_back(unknown_);
      }
      ids.push_back(vocabulary_.find(piece).value_or(unknown_));
      start = end;
    }
  }

 private:
  Vocabulary vocabulary_;
  std::int64_t unknown_;
  std::string prefix_;
  std::size_t most_characters_;
};

// Joins neighbours in the order in which their merges were learned.
class BytePairs {
 public:
  explicit BytePairs(const Config& model)
      : vocabulary_(model["vocab"]),
        unknown_(model["unk_token"] ? vocabulary_.find(std::string(model["unk_token"].text())) : std::nullopt),
        suffix_(model["end_of_word_suffix"].text("")),
        spells_bytes_(model["byte_fallback"].flag(false)),
        fuses_unknown_(model["fuse_unk"].flag(false)) {
    if (!model["continuing_subword_prefix"].text("").empty() || model["ignore_merges"].flag(false))
      model.refuse("BPE with a prefix or ignore_merges");
    std::int64_t rank = 0;
    std::string merge;
    model["merges"].for_each_texts([&](std::span<const std::string_view> parts) {
      merge.clear();
      for (const std::string_view part : parts) (merge += merge.empty() ? "" : " ") += part;
      ranks_.add(merge, rank++);
    });
    ranks_.finish();
  }

  void operator()(const std::string& word, TokenIds& ids) const {
    auto pieces = std::ranges::to<std::vector<std::string>>(characters_of(word));
    pieces.back() += suffix_;
    std::set<std::size_t> alive;
    std::set<std::pair<std::int64_t, std::size_t>> waiting;  // A merge's rank, and its left piece.
    const auto rank_at = [&](std::size_t left) {
      const auto right = alive.upper_bound(left);
      return right == alive.end() || !alive.contains(left) ? std::nullopt
                                                           : ranks_.find(pieces[left] + ' ' + pieces[*right]);
    };
    const auto consider = [&](std::size_t left) {
      if (const auto rank = rank_at(left)) waiting.emplace(*rank, left);
    };
    for (std::size_t i = 0; i < pieces.size(); ++i) alive.insert(alive.end(), i);
    std::ranges::for_each(alive, consider);
    while (!waiting.empty()) {
      const auto [rank, left] = waiting.extract(waiting.begin()).value();
      if (rank_at(left) != rank) continue;
      pieces[left] += pieces[alive.extract(alive.upper_bound(left)).value()];
      consider(left);
      if (left != *alive.begin()) consider(*std::prev(alive.find(left)));
    }
    for (bool was_unknown = false; const std::size_t i : alive) {
      const auto id = vocabulary_.find(pieces[i]);
      const bool is_known = id || (spells_bytes_ && vocabulary_.append_bytes(pieces[i], ids));
      if (id) ids.push_back(*id);
      if (!is_known && unknown_ && !(fuses_unknown_ && was_unknown)) ids.push_back(*unknown_);
      was_unknown = !is_known;
    }
  }

 private:
  Vocabulary vocabulary_;
  Vocabulary ranks_;
  std::optional<std::int64_t> unknown_;
  std::string suffix_;
  bool spells_bytes_;
  bool fuses_unknown_;
};

// Finds the segmentation whose pieces have the highest total score.
class Unigram {
 public:
  explicit Unigram(const Config& model)
      : unknown_(static_cast<std::int64_t>(model["unk_id"].number())),
        spells_bytes_(model["byte_fallback"].flag(false)) {
    for (const Config& entry : model["vocab"].list()) {
      const std::vector<Config> parts = entry.list();
      vocabulary_.add(parts.at(0).text(), std::ssize(scores_));
      longest_ = std::max(longest_, parts[0].text().size());
      scores_.push_back(parts.at(1).number());
      unknown_score_ = std::min(unknown_score_, scores_.back() - 10);
    }
    vocabulary_.finish();
  }

  void operator()(const std::string& word, TokenIds& ids) const {
    struct Cut {
      double score = -std::numeric_limits<double>::infinity();
      std::size_t start = 0;
      std::int64_t id = 0;
    };
    const std::vector<std::string_view> characters = characters_of(word);
    std::vector<Cut> best(characters.size() + 1);  // best[n] covers the first n characters.
    best[0].score = 0;
    for (std::size_t start = 0; start < characters.size(); ++start) {
      std::string piece;
      for (std::size_t end = start + 1; end <= characters.size() && piece.size() <= longest_; ++end) {
        const auto id = vocabulary_.find(piece += characters[end - 1]);
        if (!id && end > start + 1) continue;
        const double score = best[start].score + (id ? scores_[static_cast<std::size_t>(*id)] : unknown_score_);
        if (score > best[end].score) best[end] = {score, start, id.value_or(unknown_)};
      }
    }
    TokenIds backwards;
    for (std::size_t end = characters.size(); end > 0; end = best[end].start) {
      if (TokenIds bytes;
          best[end].id == unknown_ && spells_bytes_ && vocabulary_.append_bytes(characters[end - 1], bytes)) {
        backwards.append_range(bytes | std::views::reverse);
      } else if (best[end].id != unknown_ || backwards.empty() || backwards.back() != unknown_) {
        backwards.push_back(best[end].id);
      }
    }
    ids.insert(ids.end(), backwards.rbegin(), backwards.rend());
  }

 private:
  Vocabulary vocabulary_;
  std::vector<double> scores_;
  std::int64_t unknown_;
  bool spells_bytes_;
  double unknown_score_ = 0;
  std::size_t longest_ = 0;
};

}  // namespace

Subwords subwords_in(const Config& model) {
  // Old files give no type.
  const std::string_view type =
      model["type"].text(model["merges"] ? "BPE" : (model["unk_id"] ? "Unigram" : "WordPiece"));
  if (type == "WordPiece") return WordPiece(model);
  if (type == "BPE") return BytePairs(model);
  if (type != "Unigram") model.refuse("the tokenizer " + std::string(type));
  return Unigram(model);
}

}  // namespace whyvec::ingest
