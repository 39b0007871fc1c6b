#include "compute/instant.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <format>

#include "compute/text.h"

namespace whyvec::compute {
namespace {

class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool failed() const { return failed_; }
  std::string_view rest() const { return rest_; }

  // Consumes and returns the next character if it is one of these. Otherwise returns NUL.
  char any_of(std::string_view characters) {
    if (rest_.empty() || !characters.contains(rest_[0])) return '\0';
    return take(1)[0];
  }

  std::string_view digits() { return take(std::min(rest_.find_first_not_of("0123456789"), rest_.size())); }

  int number(std::size_t length, int most) {
    int value = 0;
    failed_ = failed_ || rest_.size() < length;
    for (const char digit : take(std::min(length, rest_.size()))) {
      failed_ = failed_ || digit < '0' || digit > '9';
      value = 10 * value + (digit - '0');
    }
    failed_ = failed_ || value > most;
    return value;
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
  bool failed_ = false;
};

// Parses a time zone offset, in minutes east of Greenwich.
std::optional<int> offset_in(std::string_view text) {
  if (text.starts_with(' ')) text.remove_prefix(1);
  for (const std::string_view utc : {"Z", "UTC", "GMT"}) {
    if (equal_ignoring_case(text.substr(0, utc.size()), utc)) text.remove_prefix(utc.size());
  }
  if (text.empty()) return 0;
  Cursor in(text);
  const char sign = in.any_of("+-");
  int minutes = 60 * in.number(2, 23);
  if (in.any_of(":") != '\0' || !in.rest().empty()) minutes += in.number(2, 59);
  if (sign == '\0' || in.failed() || !in.rest().empty()) return std::nullopt;
  return sign == '-' ? -minutes : minutes;
}

std::optional<std::string> from_digits(std::string_view text) {
  using namespace std::chrono;
  Cursor in(text);
  const year its_year(in.number(4, 9999));
  const char mark = in.any_of("-:/");
  const month its_month(static_cast<unsigned>(in.number(2, 12)));
  if (in.failed() || in.any_of("-:/") != mark) return std::nullopt;
  const year_month_day date = its_year / its_month / in.number(2, 31);
  int minute = 0;
  int second = 0;
  std::string_view fraction;
  // Without separators, a date needs a time to tell it from a plain number.
  if (!in.rest().empty() || mark == '\0') {
    if (in.any_of(mark == '\0' ? "T" : "Tt ") == '\0') return std::nullopt;
    minute = 60 * in.number(2, 23);
    const auto goes_on = [&] { return mark == '\0' ? !Cursor(in).digits().empty() : in.any_of(":") != '\0'; };
    if (!goes_on()) return std::nullopt;
    minute += in.number(2, 59);
    if (goes_on()) {
      second = in.number(2, 60);
      if (in.any_of(".,") != '\0') fraction = in.digits();
    }
  }
  const std::optional<int> offset = offset_in(in.rest());
  if (in.failed() || !date.ok() || !offset) return std::nullopt;

  const auto utc = sys_days(date) + minutes(minute - *offset);
  const year_month_day utc_date(floor<days>(utc));
  const auto of_day = (utc - floor<days>(utc)).count();
  std::string plain = std::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{}", int{utc_date.year()},
                                  unsigned{utc_date.month()}, unsigned{utc_date.day()}, of_day / 60, of_day % 60,
                                  second, fraction.substr(0, fraction.find_last_not_of('0') + 1));
  if (plain.ends_with('.')) plain.pop_back();
  while (plain.ends_with(":00") || plain.ends_with("T00")) plain.resize(plain.size() - 3);
  return plain;
}

// "Sun, 01 Mar 2026 10:00:00 +0100", as in mail, feeds and HTTP.
std::optional<std::string> from_message_date(const std::string& text) {
  std::tm time{};
  const char* zone = ::strptime(text.c_str(), "%a, %d %b %Y %T", &time);
  if (zone == nullptr) return std::nullopt;
  const std::string_view offset = zone;  // A comment such as " (PST)" may follow it.
  return from_digits(std::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}", time.tm_year + 1900, time.tm_mon + 1,
                                 time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec,
                                 offset.substr(0, offset.find(" ("))));
}

}  // namespace

std::optional<std::string> plain_instant(std::string_view text) {
  if (text.size() < 10 || text.size() > 64) return std::nullopt;
  return text[3] == ',' ? from_message_date(std::string(text)) : from_digits(text);
}

bool is_time_bound(std::string_view text) {
  constexpr std::string_view kStart = "0000-01-01";
  const bool partial = text.size() == 4 || (text.size() == 7 && text[4] == '-');
  return plain_instant(partial ? std::string(text).append(kStart.substr(text.size())) : std::string(text)).has_value();
}

}  // namespace whyvec::compute
