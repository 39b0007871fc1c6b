#include <algorithm>
#include <iomanip>
#include <sstream>

#include "cli/commands.h"
#include "whyvec/whyvec.h"

namespace whyvec::cli {

Encoder encoder_for(const Arguments& args, const Store& store) { return Encoder::of(store, args.model, args.threads); }

void spare_photos(const Arguments& args, const Store& store) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const fs::path real = fs::canonical(args.picture, absent);
  if (absent) return;
  const auto is_stored = [&](const fs::path& path) {
    std::ostringstream filter;
    filter << kPhotoField << " = " << std::quoted(path.string(), '\'', '\'');
    return store.list({.where = filter.str(), .limit = 0}).matches > 0;
  };
  const bool stored = std::ranges::count(store.info().text_fields, kPhotoField) > 0 &&
                      (is_stored(real) || is_stored(fs::absolute(args.picture).lexically_normal()));
  const bool in_folder = !args.pictures.photos.empty() && store.get(fs::relative(real, args.pictures.photos).string());
  const bool asked =
      std::ranges::any_of(args.methods.images, [&](const auto& image) { return fs::equivalent(image, real, absent); });
  require(!stored && !in_folder && !asked, "the picture would replace the photo: give it another name");
}

void embed(const Arguments& args, Console& console) {
  const Encoder encoder(args.store, args.threads);
  const auto items = read_items({args.inputs.begin(), args.inputs.end()}, console.with_remarks(args.reading), encoder);
  const Progress progress = console.progress();
  std::uint64_t done = 0;
  for (Item item; items->next(item);) {
    console.print(to_json(item) + '\n');
    if (!progress("embedding", ++done, items->size())) throw Error(ErrorCode::kCancelled, "cancelled while embedding");
  }
}

}  // namespace whyvec::cli
