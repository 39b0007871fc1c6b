#include "python/conversion.h"

#include <chrono>
#include <cmath>
#include <format>
#include <utility>

#include "compute/text.h"

namespace whyvec::python {
namespace {

// Returns nullopt for None and NaN.
template <class Variant>
std::optional<Variant> value_of(nb::handle value, bool plain = false) {
  if (value.is_none()) return std::nullopt;
  if (nb::isinstance<nb::bool_>(value)) return value.is(Py_True);
  if (nb::isinstance<nb::str>(value)) return Py<std::string>::read(value);
  if (nb::isinstance<nb::float_>(value)) {
    const auto real = nb::cast<double>(value);
    return std::isnan(real) ? std::nullopt : std::optional<Variant>(real);
  }
  if (nb::isinstance<nb::int_>(value)) {
    if (std::int64_t whole = 0; nb::try_cast(value, whole)) return whole;
    if (std::uint64_t large = 0; nb::try_cast(value, large)) return large;
    return std::string(nb::str(value).c_str());
  }
  if constexpr (std::is_same_v<Variant, Value>) {
    if (nb::isinstance<nb::list>(value)) {
      List list;
      for (const nb::handle element : value) {
        if (auto scalar = value_of<Scalar>(element)) list.push_back(*std::move(scalar));
      }
      return list;
    }
  }
  if (plain) reject_type(value, "a number, text, a date, or a list of them");
  return value_of<Variant>(helper("plain")(value), true);
}

template <class Variant>
nb::object object_of(const Variant& value) {
  return std::visit(
      []<class T>(const T& held) -> nb::object {
        if constexpr (std::is_same_v<T, List>) {
          nb::list list;
          for (const Scalar& element : held) list.append(object_of(element));
          return list;
        } else {
          return Py<T>::write(held);
        }
      },
      value);
}

template <class Visit>
void for_each_entry(nb::handle mapping, const Visit& visit) {
  if (!nb::hasattr(mapping, "items")) reject_type(mapping, "a dict");
  for (const nb::handle entry : mapping.attr("items")()) visit(Py<std::string>::read(entry[0]), nb::object(entry[1]));
}

// Reports progress to Python at most every 50 ms in a stage, because taking the GIL may block.
class Reporter {
 public:
  explicit Reporter(nb::handle wish) : target_(shared(helper("reporter")(wish))) {}

  bool operator()(std::string_view stage, std::uint64_t done, std::uint64_t total) {
    const auto now = std::chrono::steady_clock::now();
    if (stopped_ || (stage == stage_ && now - last_ < std::chrono::milliseconds(50))) return !stopped_;
    stage_ = stage;
    last_ = now;
    const nb::gil_scoped_acquire gil;
    try {
      stopped_ = PyErr_CheckSignals() != 0 || (*target_)(stage_.c_str(), done, total).is(Py_False);
    } catch (nb::python_error& error) {
      error.restore();  // The call throws kCancelled, and this is raised in its place.
      stopped_ = true;
    }
    return !stopped_;
  }

 private:
  std::shared_ptr<nb::object> target_;
  std::string stage_;
  std::chrono::steady_clock::time_point last_;
  bool stopped_ = false;
};

}  // namespace

nb::object helper(const char* name) {
  static const nb::handle kModule = nb::module_::import_("whyvec._inputs").release();
  return kModule.attr(name);
}

void reject_type(nb::handle value, std::string_view expected) {
  throw nb::type_error(std::format("expected {}, not {}", expected, nb::inst_name(value).c_str()).c_str());
}

std::shared_ptr<nb::object> shared(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            const nb::error_scope keeps_a_pending_exception;
            delete held;
          }};
}

std::span<const float> Floats::vector() const {
  if (array.ndim() == 1 || (array.ndim() == 2 && array.shape(0) == 1)) return values();
  throw Error(ErrorCode::kInvalidInput, "expected one vector: several go to the calls that end in _batch");
}

std::span<const float> Floats::rows(std::size_t dimensions) const {
  if (array.size() == 0 || (array.ndim() == 2 && array.shape(1) == dimensions)) return values();
  throw Error(ErrorCode::kInvalidInput, std::format("expected an array of the shape (n, {}), not ({})", dimensions,
                                                    compute::join(std::span(array.shape_ptr(), array.ndim()), ", ")));
}

bool Py<bool>::read(nb::handle value) { return static_cast<bool>(nb::bool_(value)); }
nb::object Py<bool>::write(const bool& value) { return nb::bool_(value); }

// Integers are accepted too, because ids and concepts are often numbers.
std::string Py<std::string>::read(nb::handle value) {
  if (!nb::isinstance<nb::str>(value)) {
    if (PyIndex_Check(value.ptr()) == 0 || nb::isinstance<nb::bool_>(value)) reject_type(value, "str");
    return nb::str(nb::handle(nb::int_(value))).c_str();
  }
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

nb::object Py<std::string>::write(const std::string& value) {
  return nb::steal(PyUnicode_DecodeUTF8(value.data(), std::ssize(value), "replace"));
}

std::filesystem::path Py<std::filesystem::path>::read(nb::handle value) {
  return nb::bytes(helper("path_bytes")(value)).c_str();
}

nb::object Py<std::filesystem::path>::write(const std::filesystem::path& value) {
  return nb::steal(PyUnicode_DecodeFSDefault(value.c_str()));
}

Floats Py<Floats>::read(nb::handle value) {
  Floats floats;
  const bool is_plain = PyObject_CheckBuffer(value.ptr()) != 0 && nb::try_cast(value, floats.array, false);
  if (!is_plain) floats.array = nb::cast<decltype(floats.array)>(helper("floats")(value));
  return floats;
}

std::vector<float> Py<std::vector<float>>::read(nb::handle value) {
  const Floats floats = Py<Floats>::read(value);
  return {floats.values().begin(), floats.values().end()};
}

nb::object Py<std::vector<float>>::write(const std::vector<float>& value) {
  return nb::ndarray<nb::numpy, float>(const_cast<float*>(value.data()), {value.size()}).cast(nb::rv_policy::copy);
}

Metadata Py<Metadata>::read(nb::handle value) {
  Metadata meta;
  for_each_entry(value, [&](const std::string& field, nb::handle held) {
    if (const auto converted = value_of<Value>(held)) meta.emplace(field, *converted);
  });
  return meta;
}

nb::object Py<Metadata>::write(const Metadata& value) {
  nb::dict meta;
  for (const auto& [field, held] : value) meta[Py<std::string>::write(field)] = object_of(held);
  return meta;
}

Value Py<Value>::read(nb::handle value) {
  if (auto converted = value_of<Value>(value)) return *std::move(converted);
  reject_type(value, "a field's value");
}

nb::object Py<Value>::write(const Value& value) { return object_of(value); }

Boosts Py<Boosts>::read(nb::handle value) {
  Boosts boosts;
  for_each_entry(
      value, [&](const std::string& name, nb::handle weight) { boosts.push_back({name, Py<float>::read(weight)}); });
  return boosts;
}

nb::object Py<Boosts>::write(const Boosts& value) {
  nb::dict boosts;
  for (const auto& [name, weight] : value) boosts[Py<std::string>::write(name)] = weight;
  return boosts;
}

Words Py<Words>::read(nb::handle value) {
  Words words;
  for_each_entry(value, [&](const std::string& text, nb::handle vector) {
    words.push_back({text, Py<std::vector<float>>::read(vector)});
  });
  return words;
}

nb::object Py<Words>::write(const Words& value) {
  nb::dict words;
  for (const auto& [text, vector] : value) words[Py<std::string>::write(text)] = Py<std::vector<float>>::write(vector);
  return words;
}

IdPair Py<IdPair>::read(nb::handle value) {
  const auto [a, b] = Py<std::array<std::string, 2>>::read(value);
  return {a, b};
}

nb::object Py<IdPair>::write(const IdPair& value) {
  return nb::make_tuple(Py<std::string>::write(value.first), Py<std::string>::write(value.second));
}

Location Py<Location>::read(nb::handle value) {
  const auto [lat, lon] = Py<std::array<double, 2>>::read(value);
  return {lat, lon};
}

nb::object Py<Location>::write(const Location& value) { return nb::make_tuple(value.lat, value.lon); }

Bounds Py<Bounds>::read(nb::handle value) {
  const auto [south, west, north, east] = Py<std::array<double, 4>>::read(value);
  return {south, west, north, east};
}

nb::object Py<Bounds>::write(const Bounds& value) {
  return nb::make_tuple(value.south, value.west, value.north, value.east);
}

Area Py<Area>::read(nb::handle value) {
  if (!nb::isinstance(value, helper("Area"))) return {Py<Location>::read(value)};
  return {Py<Location>::read(value[0]), Py<double>::read(value[1]), Py<std::optional<Bounds>>::read(value[2])};
}

nb::object Py<Area>::write(const Area& value) {
  return helper("Area")(Py<Location>::write(value.centre), value.radius, Py<std::optional<Bounds>>::write(value.box));
}

Progress Py<Progress>::read(nb::handle value) {
  return [reporter = std::make_shared<Reporter>(value)](auto... report) { return (*reporter)(report...); };
}

nb::object Py<Progress>::write(const Progress& /*value*/) { return nb::none(); }

CodesById Py<CodesById>::read(nb::handle value) {
  CodesById codes;
  for (const nb::handle id : value) codes[Py<std::string>::read(id)] = Py<std::vector<GivenCode>>::read(value[id]);
  return codes;
}

Any Py<Any>::read(nb::handle value) { return {value.is_none() ? nullptr : shared(value)}; }
nb::object Py<Any>::write(const Any& value) { return value.object ? *value.object : nb::none(); }

}  // namespace whyvec::python
