// The routes that change the store.
#include "app/recipes.h"
#include "ingest/media/uploaded_photos.h"
#include "server/routes.h"
#include "whyvec/whyvec.h"

namespace whyvec::server {
namespace {

constexpr std::string_view kWritten = R"({"ids":["7"],"replaced":0,"updated":0,"removed":1,"absent":["9"]})";

// photo_path names a file on the server, so clients must not change it.
void check_fields(const Metadata& given, const Item& stored) {
  for (const auto& [field, value] : given) {
    if (field.starts_with("meta.")) misuse("an item's fields stand beside its id, and not under 'meta'");
    if (compute::equal_ignoring_case(field, kPhotoField) && value != Value(photo_file(stored.meta).string()))
      throw Refusal(403, "forbidden", "photo_path names a file of the server, so only the command line may set it");
  }
}

void check_changes(Metadata set, std::span<const std::string> unset, const Item& stored) {
  require(!set.contains("photo_data"), "a new photo needs the op put");
  for (const std::string& field : unset) set[field] = true;
  check_fields(set, stored);
}

void keep_photo(Item& item, const Item& stored) {
  if (photo_file(stored.meta).empty()) return;
  item.meta.insert(*stored.meta.find(kPhotoField));
  item.codes = stored.codes;
}

// Moves the field photo_data, if there is one, into a file.
bool take_upload(Item& item, ingest::PhotoUploads& uploads) {
  const auto data = item.meta.extract("photo_data");
  if (data.empty()) return false;
  try {
    const auto* base64 = std::get_if<std::string>(&data.mapped());
    require(base64 != nullptr, "it is not text in base64");
    item.meta[std::string(kPhotoField)] = uploads.add(*base64).string();
  } catch (const Error& error) {
    throw Error(error.code(), std::format("the photo_data of '{:.200}': {}", item.id, error.what()));
  }
  return true;
}

Response write(Given c, Asked p) {
  Batch batch = parse_batch(p.body());
  ingest::PhotoUploads uploads(app::uploads_of(c.store));
  const auto stored = [&](const std::string& id) { return c.store.get(id).value_or(StoredItem{}); };
  for (Batch::Change& change : batch.changes()) {
    if (const auto* update = std::get_if<Batch::Update>(&change))
      check_changes(update->set, update->unset, stored(update->id));
    if (auto* put = std::get_if<Batch::Put>(&change)) {
      const Item before = stored(put->item.id);
      check_fields(put->item.meta, before);
      if (!take_upload(put->item, uploads)) keep_photo(put->item, before);
    }
  }
  try {
    const WriteResult result = app::write(c.store, std::move(batch), c.encoder, {}, c.in_time);
    uploads.keep();
    return {to_json(result)};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kIo) uploads.keep();  // The write may have reached the log.
    throw;
  }
}

Response update(Given c, Asked p) {
  const auto [set, unset] = p.get<app::NamedValues>("set");
  check_changes(set, unset, {});
  return {to_json(c.store.write(Batch().update_where(p.text("where"), set, unset), c.in_time))};
}

Response remove_items(Given c, Asked p) {
  require(p.has("ids") || p.has("where"), "give ids, or where");
  return {to_json(
      app::remove(c.store, p.get<std::vector<std::string>>("ids"), p.get<std::optional<std::string>>("where")))};
}

Response define(Given c, Asked p) {
  const std::string name = p.text("name");
  if (p.get<bool>("remove")) {
    c.store.undefine(name);
    return {R"({"concepts":[]})"};
  }
  app::define(c.store, p.fill(Definition{name, p.get<std::vector<std::string>>("ids")}),
              p.get<std::optional<std::string>>("phrase"), {.loaded = c.encoder});
  return list_of("concepts", c.store.inspect("own:" + name, 5));
}

Response name(Given c, Asked p) {
  return list_of("concepts", c.store.rename(std::array{p.text("concept")}, p.text("name")));
}

}  // namespace

std::vector<Route> write_routes() {
  return {
      {"/api/write",
       "Make the changes in the body, all or none: a JSON array or JSON Lines, as `whyvec update` takes. A put without "
       "a vector has text, or a photo's file in base64 under photo_data",
       {},
       write,
       kWritten,
       R"([{"op":"put","id":"7","vector":[0.1],"price":9.5}])",
       true},
      {"/api/name", "Rename the concepts of a name or a number", named({"concept!", "name!"}), name,
       R"({"concepts":[{"concept":12,"name":"stripes"}]})", "", true},
      {"/api/ignore", "Leave a concept out of all scores and reasons, or count it again", named({"concept!", "undo"}),
       [](Given c, Asked p) {
         const auto numbers = c.store.ignore(p.text("concept"), p.get<bool>("undo"));
         return Response{std::format(R"({{"concepts":[{}]}})", compute::join(numbers, ","))};
       },
       R"({"concepts":[12]})", "", true},
      {"/api/update", "Set fields in the items that pass a filter", named({"where!", "set!"}), update, kWritten, "",
       true},
      {"/api/remove", "Remove items by their ids, or by a filter", named({"ids", "where"}), remove_items, kWritten, "",
       true},
      {"/api/define", "Make a concept of your own from examples or a phrase",
       named({"name!", "ids", "phrase", "remove"}, Definition()), define,
       R"({"concepts":[{"concept":0,"name":"nautical","space":"own","items":80}]})", "", true},
  };
}

}  // namespace whyvec::server
