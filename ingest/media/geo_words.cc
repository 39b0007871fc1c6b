#include <sstream>

#include "whyvec/encoder.h"

namespace whyvec {

std::vector<Word> geographic_words(const Encoder& encoder) {
  std::istringstream lines(
#include "geo_words.txt.inc"
  );
  std::vector<std::string> texts;
  for (std::string line; std::getline(lines, line);) texts.push_back(line);
  std::vector<Word> words;
  for (std::vector<float>& vector : encoder.embed_texts(texts))
    words.push_back({texts[words.size()], std::move(vector)});
  return words;
}

}  // namespace whyvec
