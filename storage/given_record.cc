// The bytes of external spaces.

#include "storage/coding.h"
#include "whyvec/given_space.h"

namespace whyvec {
namespace {

constexpr std::string_view kGivenSignature = "whyvec spaces 1\n";

void fields(auto& io, storage::MaybeConst<std::vector<GivenSpace>> auto& spaces) {
  io.count(spaces);
  for (auto& space : spaces) {
    io(space.title, space.version, space.size, space.directions, space.bias, space.model);
    io.count(space.names);
    for (auto& name : space.names) io(name.number, name.name, name.threshold, name.origin, name.strength);
  }
}

}  // namespace

std::string to_bytes(const GivenSpacesFile& file) {
  storage::Encoder body;
  fields(body, file.spaces);
  body.varint(file.codes.size());
  for (const auto& [id, codes] : file.codes) body(storage::encode_item({.id = id, .codes = codes}));
  return storage::sealed(kGivenSignature, body.bytes());
}

GivenSpacesFile given_spaces_from(std::string_view bytes) {
  storage::Decoder in(storage::unsealed(kGivenSignature, bytes, "file of spaces"));
  GivenSpacesFile file;
  fields(in, file.spaces);
  for (std::uint64_t left = in.varint(); left > 0; --left) {
    std::string_view record;
    in(record);
    file.codes.emplace(storage::decode_id(record), storage::decode_codes(record));
  }
  return file;
}

}  // namespace whyvec
