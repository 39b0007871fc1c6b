#include "ingest/media/uploaded_photos.h"

#include <glib.h>

#include <memory>
#include <set>

#include "storage/files.h"
#include "whyvec/encoder.h"

namespace whyvec::ingest {

using storage::kUploadEnding;

PhotoUploads::~PhotoUploads() {
  for (const std::filesystem::path& file : added_) storage::discard(file);
}

std::filesystem::path PhotoUploads::add(const std::string& base64) {
  gsize size = 0;
  const char* start = base64.c_str() + (base64.starts_with("data:") ? base64.find(',') + 1 : 0);
  const std::unique_ptr<guchar, void (*)(void*)> decoded(g_base64_decode(start, &size), g_free);
  const std::string_view bytes(reinterpret_cast<const char*>(decoded.get()), size);
  decode_photo(bytes, 0);  // Throws for any other kind of file.
  const std::unique_ptr<gchar, void (*)(void*)> digest(
      g_compute_checksum_for_data(G_CHECKSUM_SHA256, decoded.get(), size), g_free);
  std::filesystem::path file = folder_ / std::string(digest.get()).append(kUploadEnding);
  if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  storage::make_folder(folder_);
  storage::replace_file(file, bytes);
  return added_.emplace_back(std::move(file));
}

void discard_unused_uploads(const std::filesystem::path& folder, const Store& store) {
  std::set unused(std::from_range, storage::list_folder(folder));
  std::erase_if(unused, [](const std::string& name) { return !name.ends_with(kUploadEnding); });
  const auto items = store.items();
  for (Item item; !unused.empty() && items->next(item);) unused.erase(photo_file(item.meta).filename());
  for (const std::string& name : unused) storage::discard(folder / name);
}

}  // namespace whyvec::ingest
