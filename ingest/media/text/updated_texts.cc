// Embeds the texts that a batch's updates change.

#include <map>
#include <ranges>

#include "compute/text.h"
#include "ingest/media/encoder_state.h"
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

}  // namespace

Batch with_embeddings(Batch batch, const Store& store, const Encoder& encoder, const ReadOptions& options) {
  const ModelRecord model = store.model();
  if (model.text_probe.empty() && model.text_field.empty()) return batch;
  std::vector<Batch::Update*> updates;
  std::map<std::string_view, int> mentions;
  for (Batch::Change& change : batch.changes()) {
    if (const auto* put = std::get_if<Batch::Put>(&change)) ++mentions[put->item.id];
    auto* update = std::get_if<Batch::Update>(&change);
    if (update != nullptr) ++mentions[update->id];
    if (update != nullptr && update->vector.empty()) updates.push_back(update);
  }
  const std::string field = model.text_field.empty() ? find_embedded_field(updates, store, encoder) : model.text_field;
  std::erase_if(updates, [&](const Batch::Update* update) {
    const std::string* text = text_under(update->set, field);
    if (text == nullptr) return true;
    const Metadata stored = store.get(update->id).value_or(StoredItem{}).meta;
    const std::string* old = text_under(stored, field);
    return stored.contains(kPhotoField) || (old != nullptr && *old == *text && mentions[update->id] == 1);
  });
  const auto texts =
      updates | std::views::transform([&](const Batch::Update* update) { return *text_under(update->set, field); }) |
      std::ranges::to<std::vector>();
  ingest::TextEmbedder embedder(encoder, options);
  for (auto&& [update, vector] : std::views::zip(updates, embedder.embed(texts))) update->vector = std::move(vector);
  embedder.finish();
  return batch;
}

}  // namespace whyvec
