#include "storage/log_check.h"

#include <crc32c/crc32c.h>

#include <bit>
#include <cstdint>
#include <format>
#include <optional>

#include "storage/coding.h"
#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

// A log is blocks of records. A record is a masked CRC-32C of its type and data, a length, the type and the data.
std::optional<std::size_t> first_damage(std::string_view log) {
  constexpr std::size_t kBlock = 32768;
  constexpr std::size_t kHeader = 7;
  constexpr std::uint32_t kMask = 0xA282EAD8;
  for (std::size_t at = 0; at + kHeader <= log.size();) {
    const std::size_t room = kBlock - at % kBlock;
    if (room < kHeader) {
      at += room;
      continue;
    }
    std::uint32_t sum = 0;
    std::uint16_t length = 0;
    Decoder(log.substr(at))(sum, length);
    // A power cut can leave zeros at the end of a file.
    if (log.find_first_not_of('\0', at) == std::string_view::npos) break;
    if (kHeader + length > room) return at;
    if (at + kHeader + length > log.size()) break;
    if (std::rotr(crc32c::Crc32c(&log[at + kHeader - 1], length + 1U), 15) + kMask != sum) return at;
    at += kHeader + length;
  }
  return std::nullopt;
}

}  // namespace

void check_logs(const Path& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with("MANIFEST") && !name.ends_with(".log")) continue;
    std::string log;
    try {
      log = File(folder / name, File::Mode::kRead).read_all();
    } catch (const Error& error) {  // The writer may have deleted the file.
      if (error.code() != ErrorCode::kNotFound) throw;
    }
    if (const auto at = first_damage(log)) {
      throw Error(ErrorCode::kCorruption,
                  std::format("{} is damaged at byte {}: restore a backup, or run `repair` with `salvage`",
                              (folder / name).string(), *at));
    }
  }
}

}  // namespace whyvec::storage
