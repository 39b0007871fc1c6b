#include "ingest/media/text/passages.h"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <ranges>
#include <utility>

#include "compute/passage_ids.h"
#include "compute/text.h"
#include "ingest/input.h"
#include "ingest/media/encoder_state.h"

namespace whyvec::ingest {
namespace {

// How well a text can be cut before the byte `at`, which is not its first. Higher is better.
int boundary_before(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  if ((text[at] & 0xC0) == 0x80) return 0;  // Within a character.
  if (before.ends_with("。")) return 4;
  if (!is_blank(before.back()) || is_blank(text[at])) return 1;
  const std::size_t end = before.find_last_not_of(" \t\n\v\f\r") + 1;
  const auto line_breaks = std::ranges::count(before.substr(end), '\n');
  const std::string_view last_line =
      before.substr(0, end).substr(line_breaks > 0 && end > 0 ? before.rfind('\n', end - 1) + 1 : 0);
  if (line_breaks > 0 && last_line.starts_with('#')) return 2;  // A Markdown heading belongs to what follows it.
  if (line_breaks > 1) return text[at] == '#' ? 7 : 6;
  if (line_breaks > 0 && std::string_view("|-*").contains(text[at])) return 5;  // A table's row, or a list's item.
  if (end > 0 && std::string_view(".?!").contains(before[end - 1])) return 4;
  return line_breaks > 0 ? 3 : 2;
}

// Cuts at the best boundary in the middle half, so that no passage is tiny.
void split(std::string_view text, const TextTower& tower, std::vector<std::string>& passages) {
  constexpr std::size_t kMostTokens = 256;  // One vector blurs a longer text, whatever the model can read.
  constexpr std::size_t kMostBytes = 16 * kMostTokens;
  constexpr std::size_t kLeastBytes = 16;
  if (text.size() <= kLeastBytes || (text.size() <= kMostBytes && tower.reads_whole(text, kMostTokens))) {
    passages.emplace_back(text);
    return;
  }
  const std::size_t cut =
      std::ranges::max(std::views::iota(text.size() / 4, text.size() * 3 / 4), {}, [&](std::size_t at) {
        return std::pair(boundary_before(text, at), -std::abs(std::ssize(text) / 2 - static_cast<std::ptrdiff_t>(at)));
      });
  split(text.substr(0, cut), tower, passages);
  split(text.substr(cut), tower, passages);
}

}  // namespace

std::vector<Item> passages_of(Item document, std::string_view field, const Encoder& encoder) {
  if (compute::PassageId::of(document.id).number > 1)
    reject(std::format("the document '{:.200}'", document.id),
           std::format("its id must not end in {} and a number", kPassageMark));
  const auto is_it = [&](const auto& held) { return compute::equal_ignoring_case(held.first, field); };
  auto& text = std::get<std::string>(std::ranges::find_if(document.meta, is_it)->second);
  std::vector<std::string> parts;
  split(text, Encoder::State::of(encoder).tower<TextTower>(true), parts);
  const std::string id = document.id;
  std::vector<Item> passages;
  passages.reserve(parts.size());
  for (std::string& part : parts) {
    text = std::move(part);
    document.id = compute::PassageId{id, passages.size() + 1}.text();
    passages.push_back(document);
  }
  return passages;
}

}  // namespace whyvec::ingest
