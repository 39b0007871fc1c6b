// Embeds the texts and photos of a batch's puts, and the texts that its updates change.

#include <format>
#include <map>
#include <ranges>

#include "compute/text.h"
#include "ingest/input.h"
#include "ingest/media/embedding.h"
#include "ingest/media/encoder_state.h"
#include "ingest/media/known_vectors.h"
#include "ingest/media/text/passages.h"
#include "ingest/media/text/text_embedder.h"

namespace whyvec {
namespace {

const std::string* text_under(const Metadata& meta, std::string_view field) {
  return std::get_if<std::string>(compute::find_value(meta, field));
}

// For a store that has a text model and does not know its field: finds the field by embedding the old text again.
std::string find_embedded_field(std::span<Batch::Update* const> updates, const Store& store, const Encoder& encoder) {
  constexpr int kTries = 3;  // Some items may have brought their own vectors.
  std::map<std::string, int> tries;
  for (const Batch::Update* update : updates) {
    for (const auto& [field, value] : update->set) {
      if (!std::holds_alternative<std::string>(value) || tries[field] == kTries) continue;
      const auto stored = store.get(update->id);
      if (!stored) break;
      const std::string* old = text_under(stored->meta, field);
      if (old == nullptr || *old == std::get<std::string>(value) || stored->meta.contains(kPhotoField)) continue;
      ++tries[field];
      const std::vector<float> vector = encoder.embed_texts({old, 1})[0];
      if (ingest::are_alike(vector, stored->vector)) return field;
    }
  }
  return {};
}

// Returns the updates that need a new vector. Sets `field` if it is empty and can be found.
std::vector<Batch::Update*> text_updates(Batch& batch, const Store& store, const Encoder& encoder, std::string& field) {
  std::vector<Batch::Update*> updates;
  std::map<std::string_view, int> mentions;
  for (Batch::Change& change : batch.changes()) {
    if (const auto* put = std::get_if<Batch::Put>(&change)) ++mentions[put->item.id];
    auto* update = std::get_if<Batch::Update>(&change);
    if (update != nullptr) ++mentions[update->id];
    if (update != nullptr && update->vector.empty()) updates.push_back(update);
  }
  if (field.empty()) field = find_embedded_field(updates, store, encoder);
  std::erase_if(updates, [&](Batch::Update* update) {
    const std::string* text = text_under(update->set, field);
    if (text == nullptr) return true;
    const Metadata stored = store.get(update->id).value_or(StoredItem{}).meta;
    if (stored.contains(kPhotoField)) return true;
    const std::string* old = text_under(stored, field);
    if (old == nullptr || *old != *text || mentions[update->id] > 1) return false;
    // The store compares a new text with one passage, so it would not see that a whole document's is unchanged.
    if (store.has_passages())
      std::erase_if(update->set, [&](const auto& held) { return compute::equal_ignoring_case(held.first, field); });
    return true;
  });
  return updates;
}

void embed_photos(Batch& batch, const Encoder& encoder) {
  std::vector<Batch::Put*> puts;
  std::vector<std::filesystem::path> files;
  for (Batch::Change& change : batch.changes()) {
    auto* put = std::get_if<Batch::Put>(&change);
    if (put == nullptr || !put->item.vector.empty() || photo_file(put->item.meta).empty()) continue;
    puts.push_back(put);
    files.push_back(photo_file(put->item.meta));
  }
  if (puts.empty()) return;
  for (auto&& [put, outcome] : std::views::zip(puts, encoder.embed_photos(files))) {
    if (!outcome.failure.empty()) ingest::reject(std::format("the item '{:.200}'", put->item.id), outcome.failure);
    put->item.vector = std::move(outcome.vector);
    put->item.located_by_photo = true;
    ingest::locate_by_photo(put->item, outcome.location);
  }
}

}  // namespace

Batch with_embeddings(Batch batch, const Store& store, const Encoder& encoder, const ReadOptions& options) {
  const ModelRecord model = store.model();
  const bool takes_text = !model.text_probe.empty() || !model.text_field.empty();
  std::string field = model.text_field;
  const auto updates = takes_text ? text_updates(batch, store, encoder, field) : std::vector<Batch::Update*>();
  if (field.empty()) field = "text";
  embed_photos(batch, encoder);

  Batch result;
  std::vector<std::string> texts;
  std::vector<std::size_t> positions;  // Of the changes that those texts belong to.
  const auto parts_of = [&](Item item) {
    return store.has_passages() ? ingest::passages_of(std::move(item), field, encoder) : std::vector{std::move(item)};
  };
  const auto await = [&](const Item& item) {
    texts.push_back(*text_under(item.meta, field));
    positions.push_back(result.changes().size());
  };
  for (auto next = updates.begin(); Batch::Change& change : batch.changes()) {
    auto* put = std::get_if<Batch::Put>(&change);
    std::vector<Item> parts;
    if (next != updates.end() && std::get_if<Batch::Update>(&change) == *next) {
      Batch::Update& update = **next++;
      parts = parts_of({.id = update.id, .meta = update.set});
      await(parts[0]);
      update.set = std::move(parts[0].meta);
      parts.erase(parts.begin());
      result.changes().push_back(std::move(change));
    } else if (put != nullptr && put->item.vector.empty()) {
      if (text_under(put->item.meta, field) == nullptr)
        ingest::reject(put->place.empty() ? std::format("the item '{:.200}'", put->item.id) : put->place,
                       std::format("it has no vector, and no text in '{}' to embed", field));
      parts = parts_of(std::move(put->item));
    } else {
      result.changes().push_back(std::move(change));
    }
    for (Item& part : parts) {
      await(part);
      result.put(std::move(part), put != nullptr ? put->place : "");
    }
  }

  ingest::TextEmbedder embedder(encoder, options);
  for (auto&& [position, text, vector] : std::views::zip(positions, texts, embedder.embed(texts))) {
    if (auto* put = std::get_if<Batch::Put>(&result.changes()[position])) {
      put->item.vector = std::move(vector);
      ingest::KnownVectors::sign(put->item, ingest::hash_of_content(text));
    } else {
      std::get<Batch::Update>(result.changes()[position]).vector = std::move(vector);
    }
  }
  embedder.finish();
  return result;
}

}  // namespace whyvec
