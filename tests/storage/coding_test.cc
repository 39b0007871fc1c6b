#include "storage/coding.h"

#include "tests/fixtures.h"

namespace whyvec::storage {
namespace {

TEST(Coding, ItemsComeBackWholeAndCutOnesAreRefused) {
  const Metadata meta = {
      {"b", true}, {"i", std::int64_t{-5}}, {"l", List{1.5, std::string("x"), false}}, {"t", std::string(300, 'x')}};
  const std::string record = encode_item({.id = std::string("a\0b", 3), .meta = meta});
  EXPECT_EQ(decode_id(record), std::string("a\0b", 3));
  EXPECT_EQ(decode_metadata(record), meta);
  for (std::size_t size = 0; size < record.size(); ++size)
    EXPECT_FAILS(decode_metadata(record.substr(0, size)), kCorruption, "malformed");
}

TEST(Coding, SparseVectorsAreAsSpecified) {
  const compute::SparseVector vector{{3, 200, 65535}, {1, 2, -2}};
  Encoder out;
  out(vector.view());
  EXPECT_EQ(out.bytes(), std::string("\x03\x03\xC5\x01\xB7\xFE\x03\0\0\x80\x3F\0\0\0\x40\0\0\0\xC0", 19));
  compute::SparseVector back;
  Decoder(out.bytes())(back);
  EXPECT_EQ(back.numbers, vector.numbers);
  EXPECT_EQ(back.values, vector.values);
}

}  // namespace
}  // namespace whyvec::storage
