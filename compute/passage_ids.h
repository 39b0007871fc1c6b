// The ids of a document's passages, as kPassageMark describes them.
#pragma once

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

#include "whyvec/item.h"

namespace whyvec::compute {

struct PassageId {
  std::string_view document;
  std::size_t number = 1;

  static PassageId of(std::string_view id) {
    const std::size_t digits = id.find_last_not_of("0123456789") + 1;
    std::size_t number = 0;
    std::from_chars(id.begin() + digits, id.end(), number);
    if (number < 2 || id[digits] == '0' || !id.substr(0, digits).ends_with(kPassageMark)) return {id};
    return {id.substr(0, digits - kPassageMark.size()), number};
  }

  std::string text() const {
    return number < 2 ? std::string(document) : std::string(document).append(kPassageMark) + std::to_string(number);
  }
};

}  // namespace whyvec::compute
