// How values cross between Python and C++. Py<T> reads and writes a T, and names its type for stubs. All need the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <format>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "app/fields.h"
#include "compute/text.h"
#include "render/text.h"
#include "whyvec/pictures.h"
#include "whyvec/whyvec.h"

namespace whyvec::python {

namespace nb = nanobind;

// A function of whyvec/_inputs.py.
nb::object helper(const char* name);

[[noreturn]] void reject_type(nb::handle value, std::string_view expected);

// A reference to a Python object that any thread may release.
std::shared_ptr<nb::object> shared(nb::handle object);

// Any array of numbers. Contiguous float32 is not copied.
struct Floats {
  std::span<const float> values() const { return {array.data(), array.size()}; }

  // These throw for another shape.
  std::span<const float> vector() const;
  std::span<const float> rows(std::size_t dimensions) const;

  nb::ndarray<const float, nb::c_contig, nb::device::cpu> array;
};

// The default, for bound classes. in() and out() give the same type name.
template <class T>
struct Py {
  static std::string in() { return nb::type_name(nb::type<T>()).c_str(); }
  static std::string out() { return in(); }
  static T& read(nb::handle value) {
    if (!nb::isinstance<T>(value)) reject_type(value, in());
    return nb::cast<T&>(value);
  }
  static nb::object write(T value) { return nb::cast(std::move(value)); }
};

#define WHYVEC_CONVERTS(Type, in_name, out_name)                                         \
  template <>                                                                            \
  struct Py<Type> {                                                                      \
    static std::string in() { return in_name; }                                          \
    static std::string out() { return out_name; }                                        \
    static Type read(nb::handle value);                                                  \
    static nb::object write(const Type& value); /* NOLINT(bugprone-macro-parentheses) */ \
  }

using Boosts = std::vector<Boost>;
using Words = std::vector<Word>;
WHYVEC_CONVERTS(bool, "bool", "bool");
WHYVEC_CONVERTS(std::string, "str", "str");
WHYVEC_CONVERTS(std::filesystem::path, "str | os.PathLike[str]", "str");
WHYVEC_CONVERTS(Floats, "whyvec._inputs.Array", "whyvec._inputs.Vector");
WHYVEC_CONVERTS(std::vector<float>, "whyvec._inputs.Array", "whyvec._inputs.Vector");
WHYVEC_CONVERTS(Metadata, "collections.abc.Mapping[str, typing.Any]", "dict[str, typing.Any]");
WHYVEC_CONVERTS(Value, "typing.Any", "typing.Any");
WHYVEC_CONVERTS(Boosts, "collections.abc.Mapping[str, float]", "dict[str, float]");
WHYVEC_CONVERTS(Words, "collections.abc.Mapping[str, whyvec._inputs.Array]", "dict[str, whyvec._inputs.Vector]");
WHYVEC_CONVERTS(CodesById, "collections.abc.Mapping[str, collections.abc.Iterable[whyvec._core.GivenCode]]", "None");
WHYVEC_CONVERTS(IdPair, "tuple[str, str]", "tuple[str, str]");
WHYVEC_CONVERTS(Location, "tuple[float, float]", "tuple[float, float]");
WHYVEC_CONVERTS(Bounds, "tuple[float, float, float, float]", "tuple[float, float, float, float]");
WHYVEC_CONVERTS(Area, "tuple[float, float] | whyvec._inputs.Area", "whyvec._inputs.Area");
WHYVEC_CONVERTS(Progress, "bool | collections.abc.Callable[[str, int, int], object] | None", "None");

template <class T>
  requires std::is_arithmetic_v<T> && (!std::is_same_v<T, bool>)
struct Py<T> {
  static std::string in() { return std::is_integral_v<T> ? "int" : "float"; }
  static std::string out() { return in(); }
  static T read(nb::handle value) {
    T number{};
    if (std::is_integral_v<T> && PyIndex_Check(value.ptr()) == 0) reject_type(value, in());
    if (nb::try_cast(value, number)) return number;
    if (!std::is_integral_v<T>) reject_type(value, in());
    throw Error(ErrorCode::kInvalidArgument, std::format("{} is negative, or too large", nb::repr(value).c_str()));
  }
  static nb::object write(T value) { return nb::cast(value); }
};

using app::names_of;
inline auto names_of(NameOrigin /*value*/) { return kOriginNames; }
inline auto names_of(Codes /*value*/) { return kCodesNames; }
inline auto names_of(Plan::Strategy /*value*/) { return render::kStrategyNames; }
inline auto names_of(Device /*value*/) { return std::array<std::string_view, 2>{"cpu", "cuda"}; }
inline auto names_of(Locating /*value*/) { return std::array<std::string_view, 3>{"model", "patches", "occlusion"}; }

template <class T>
  requires std::is_enum_v<T>
struct Py<T> {
  static std::string in() { return std::format("typing.Literal['{}']", compute::join(names_of(T{}), "', '")); }
  static std::string out() { return in(); }
  static T read(nb::handle value) {
    const auto names = names_of(T{});
    const std::string text = Py<std::string>::read(value);
    if (const auto found = std::ranges::find(names, text); found != names.end())
      return static_cast<T>(found - names.begin());
    throw Error(ErrorCode::kInvalidArgument, std::format("'{:.40}' is none of {}", text, compute::join(names, ", ")));
  }
  static nb::object write(T value) {
    return Py<std::string>::write(std::string(names_of(value)[static_cast<std::size_t>(value)]));
  }
};

template <class T>
struct Py<std::optional<T>> {
  static std::string in() { return Py<T>::in() + " | None"; }
  static std::string out() { return Py<T>::out() + " | None"; }
  static std::optional<T> read(nb::handle value) {
    return value.is_none() ? std::nullopt : std::optional<T>(Py<T>::read(value));
  }
  static nb::object write(std::optional<T> value) { return value ? Py<T>::write(*std::move(value)) : nb::none(); }
};

template <class T>
struct Py<std::vector<T>> {
  static std::string in() { return "collections.abc.Iterable[" + Py<T>::in() + "]"; }
  static std::string out() { return "list[" + Py<T>::out() + "]"; }
  static std::vector<T> read(nb::handle values) {
    if (nb::isinstance<nb::str>(values)) reject_type(values, "a list");  // It would be split into letters.
    std::vector<T> all;
    for (const nb::handle value : nb::isinstance<nb::list>(values) ? nb::borrow(values) : helper("listed")(values))
      all.push_back(Py<T>::read(value));
    return all;
  }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): records are moved out.
  static nb::object write(std::vector<T> values) {
    nb::list all;
    for (auto&& value : values) all.append(Py<T>::write(std::move(value)));
    return all;
  }
};

template <class T, std::size_t kSize>
struct Py<std::array<T, kSize>> {
  static std::string in() { return Py<std::vector<T>>::in(); }
  static std::string out() { return Py<std::vector<T>>::out(); }
  static std::array<T, kSize> read(nb::handle value) {
    const std::vector<T> all = Py<std::vector<T>>::read(value);
    if (all.size() != kSize) reject_type(value, std::format("{} values", kSize));
    std::array<T, kSize> result{};
    std::ranges::copy(all, result.begin());
    return result;
  }
  static nb::object write(const std::array<T, kSize>& values) {
    return Py<std::vector<T>>::write({values.begin(), values.end()});
  }
};

// A Python object that is passed through unconverted.
struct Any {
  std::shared_ptr<nb::object> object;  // Null for None.
};
WHYVEC_CONVERTS(Any, "typing.Any", "typing.Any");

}  // namespace whyvec::python
