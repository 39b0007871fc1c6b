// Binds calls and records. An options struct becomes keyword arguments, with C++'s names and defaults, and each call
// runs without the GIL.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "app/requests.h"
#include "python/conversion.h"

namespace whyvec::python {

// A type-erased member of a struct.
struct Member {
  std::string name;
  std::string (*in)();
  std::string (*out)();
  std::function<void(void* owner, nb::handle value)> set;
  std::function<nb::object(void* owner)> get;
};

template <class Owner>
struct Members {
  // reach(owner) returns a reference to the member.
  template <class Reach>
  Members add(std::string_view name, Reach reach) const {
    using T = std::remove_reference_t<std::invoke_result_t<Reach, Owner&>>;
    Members more = *this;
    const auto member = [reach](void* owner) -> T& { return std::invoke(reach, *static_cast<Owner*>(owner)); };
    more.all.push_back({std::string(name), Py<T>::in, Py<T>::out,
                        [member](void* owner, nb::handle value) { member(owner) = Py<T>::read(value); },
                        [member](void* owner) { return Py<T>::write(member(owner)); }});
    return more;
  }

  // Adds the members of a nested struct or a base class.
  template <class Part, class Reach = std::identity>
  Members include(const Members<Part>& of_part, Reach reach = {}) const {
    Members more = *this;
    const auto part = [reach](void* owner) -> Part* { return &std::invoke(reach, *static_cast<Owner*>(owner)); };
    for (const Member& m : of_part.all) {
      more.all.push_back({m.name, m.in, m.out,
                          [part, set = m.set](void* owner, nb::handle value) { set(part(owner), value); },
                          [part, get = m.get](void* owner) { return get(part(owner)); }});
    }
    return more;
  }

  std::vector<Member> all;
};

// The keywords of a request, from app/requests.h: all, or only those named.
template <class Options>
Members<Options> keywords_of(std::span<const std::string_view> only = {}) {
  Members<Options> keywords;
  app::for_each_field<Options>([&](const app::FieldInfo& info, auto member) {
    if (!only.empty() && !std::ranges::contains(only, info.name)) return;
    keywords = keywords.add(info.name == "with" ? "with_" : info.name, member);
  });
  return keywords;
}

// Members of Owner, under their own names.
#define WHYVEC_MEMBER(name) .add(#name, [](auto& owner) -> auto& { return owner.name; })
#define WHYVEC_EACH_1(a, ...) WHYVEC_MEMBER(a) __VA_OPT__(WHYVEC_EACH_2 WHYVEC_LATER(__VA_ARGS__))
#define WHYVEC_EACH_2() WHYVEC_EACH_1
#define WHYVEC_LATER ()
#define WHYVEC_AGAIN_4(...) WHYVEC_AGAIN(WHYVEC_AGAIN(WHYVEC_AGAIN(WHYVEC_AGAIN(__VA_ARGS__))))
#define WHYVEC_AGAIN(...) __VA_ARGS__
#define WHYVEC_EXPAND(...) WHYVEC_AGAIN_4(WHYVEC_AGAIN_4(WHYVEC_AGAIN_4(WHYVEC_AGAIN_4(WHYVEC_AGAIN_4(__VA_ARGS__)))))
#define MEMBERS(Owner, ...) Members<Owner>() WHYVEC_EXPAND(WHYVEC_EACH_1(__VA_ARGS__))

// A function's parameters. The methods need the GIL.
class Parameters {
 public:
  // A positional name that ends in '?' may be left out, and is then None. If any name is a filter's, the function also
  // takes the keyword `params`.
  Parameters(std::string function, std::vector<std::string> positional, std::vector<Member> keywords);

  // Sets the options and fills `positional`. Raises TypeError for bad arguments, as Python does.
  void parse(const nb::args& args, const nb::kwargs& kwargs, std::span<nb::object> positional, void* options) const;

  // `types` are those of the positional parameters.
  std::string signature(bool has_self, std::span<const std::string> types, void* defaults,
                        const std::string& result) const;

 private:
  std::string function_;
  std::vector<std::string> positional_;
  std::vector<Member> keywords_;
  std::size_t required_ = 0;  // Of the positional ones.
  bool takes_params_ = false;
};

struct NoOptions {};

using Call = std::function<nb::object(nb::handle self, const nb::args&, const nb::kwargs&)>;
void add_function(nb::handle scope, const char* name, bool has_self, Call call, const std::string& signature,
                  const char* doc);

// `scope` is a class or the module. `body` takes the parameters that `names` lists, and then the options. It is a
// method if the first is "self".
template <class Options, class Result, class... Arguments>
void define(nb::handle scope, const char* name, std::vector<std::string> names, const Members<Options>& keywords,
            const char* doc, Result (*body)(Arguments...)) {
  constexpr std::size_t kCount = sizeof...(Arguments) - (std::is_same_v<Options, NoOptions> ? 0 : 1);
  const bool has_self = !names.empty() && names[0] == "self";
  names.erase(names.begin(), names.begin() + (has_self ? 1 : 0));
  const Parameters parameters(name, std::move(names), keywords.all);
  [&]<std::size_t... kI>(std::index_sequence<kI...>) {
    using Types = std::tuple<std::remove_cvref_t<Arguments>...>;
    const auto call = [parameters, has_self, body](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
      std::array<nb::object, kCount + 1> given{nb::borrow(self)};
      Options options{};
      parameters.parse(args, kwargs, std::span(given).subspan(has_self ? 1 : 0), &options);
      std::tuple<decltype(Py<std::tuple_element_t<kI, Types>>::read({}))...> values{
          Py<std::tuple_element_t<kI, Types>>::read(given[kI])...};
      const auto run = [&] {
        const nb::gil_scoped_release released;
        if constexpr (std::is_same_v<Options, NoOptions>) {
          return body(std::get<kI>(values)...);
        } else {
          return body(std::get<kI>(values)..., options);
        }
      };
      if constexpr (std::is_void_v<Result>) {
        run();
        return nb::none();
      } else {
        return Py<Result>::write(run());
      }
    };
    Options defaults{};
    const std::vector<std::string> types = {Py<std::tuple_element_t<kI, Types>>::in()...};
    const std::string result = []() -> std::string {
      if constexpr (std::is_void_v<Result>) {
        return "None";
      } else {
        return Py<Result>::out();
      }
    }();
    add_function(scope, name, has_self, call,
                 parameters.signature(has_self, std::span(types).subspan(has_self ? 1 : 0), &defaults, result), doc);
  }(std::make_index_sequence<kCount>());
}

template <class Body>
void define(nb::handle scope, const char* name, std::vector<std::string> names, const char* doc, Body body) {
  define(scope, name, std::move(names), Members<NoOptions>(), doc, body);
}

// The value of each member, and the reverse, for pickle.
nb::dict state_of(const std::vector<Member>& members, void* owner);
void restore(const std::vector<Member>& members, const nb::dict& state, void* owner);

// A member of bytes that is pickled, and is no attribute.
template <class Owner, class Bytes>
Members<Owner> hidden_bytes(Bytes Owner::* member) {
  const auto set = [member](void* owner, nb::handle value) {
    const auto bytes = nb::cast<nb::bytes>(value);
    (static_cast<Owner*>(owner)->*member).assign(bytes.c_str(), bytes.c_str() + bytes.size());
  };
  const auto get = [member](void* owner) -> nb::object {
    const Bytes& bytes = static_cast<Owner*>(owner)->*member;
    return nb::bytes(bytes.data(), bytes.size());
  };
  return {{{"_bytes", nullptr, nullptr, set, get}}};
}

void add_properties(nb::handle type, const std::vector<Member>& members, void* (*owner_of)(nb::handle));

// Binds a class with read-only attributes, which can be pickled. With `required` it has a constructor, which takes that
// many leading members as positional arguments, and any member by keyword.
template <class T>
nb::class_<T> record(nb::handle scope, const char* name, const char* doc, const Members<T>& members,
                     std::optional<std::size_t> required = {}, const Members<T>& hidden = {}) {
  nb::class_<T> type(scope, name, doc);
  add_properties(type, members.all, [](nb::handle self) -> void* { return &Py<T>::read(self); });
  std::vector<Member> all = members.all;
  all.append_range(hidden.all);
  type.def("__getstate__", [all](T& self) { return state_of(all, &self); });
  type.def("__setstate__", [all](T* self, const nb::dict& state) {
    T value{};
    restore(all, state, &value);
    new (self) T(std::move(value));
  });
  if (!required) return type;
  const auto split = members.all.begin() + static_cast<std::ptrdiff_t>(*required);
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (const Member& member : std::span(members.all).first(*required)) {
    names.push_back(member.name);
    types.push_back(member.in());
  }
  const Parameters parameters("__init__", names, {split, members.all.end()});
  const auto construct = [parameters, first = std::vector(members.all.begin(), split)](T* self, const nb::args& args,
                                                                                       const nb::kwargs& kwargs) {
    T value{};
    std::vector<nb::object> given(first.size());
    parameters.parse(args, kwargs, given, &value);
    for (std::size_t i = 0; i < given.size(); ++i) first[i].set(&value, given[i]);
    new (self) T(std::move(value));
  };
  T defaults{};
  return type.def("__init__", construct, nb::sig(parameters.signature(true, types, &defaults, "None").c_str()));
}

}  // namespace whyvec::python
