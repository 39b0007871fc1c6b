#include "python/binding.h"

#include <algorithm>
#include <format>

#include "compute/text.h"

namespace whyvec::python {

Parameters::Parameters(std::string function, std::vector<std::string> positional, std::vector<Member> keywords)
    : function_(std::move(function)), positional_(std::move(positional)), keywords_(std::move(keywords)) {
  for (std::string& name : positional_) name.ends_with('?') ? name.pop_back() : static_cast<void>(++required_);
  takes_params_ =
      std::ranges::any_of(positional_, app::is_filter) || std::ranges::any_of(keywords_, app::is_filter, &Member::name);
  if (takes_params_)
    keywords_.insert(keywords_.begin(),
                     {"params", Py<std::optional<Metadata>>::in, nullptr, [](void* /*owner*/, nb::handle /*value*/) {},
                      [](void* /*owner*/) { return nb::none(); }});
}

void Parameters::parse(const nb::args& args, const nb::kwargs& kwargs, std::span<nb::object> positional,
                       void* options) const {
  const auto params =
      takes_params_ ? Py<std::optional<Metadata>>::read(kwargs.get("params", nb::none())) : std::nullopt;
  bool has_filter = false;
  const auto bind = [&](const std::string& filter) {
    has_filter |= !filter.empty();
    return bind_filter(filter, params.value_or(Metadata()));
  };
  const auto bound = [&](std::string_view name, nb::handle value) {
    if (!params || value.is_none() || !app::is_filter(name)) return nb::borrow(value);
    if (name != "filters") return Py<std::string>::write(bind(Py<std::string>::read(value)));
    auto filters = Py<std::vector<std::string>>::read(value);
    std::ranges::transform(filters, filters.begin(), bind);
    return Py<std::vector<std::string>>::write(filters);
  };
  const auto fail = [&](const std::string& problem) {
    throw nb::type_error(std::format("{}() {}", function_, problem).c_str());
  };
  if (args.size() > positional_.size())
    fail(std::format("takes {} positional arguments, not {}: give options by name", positional_.size(), args.size()));
  for (std::size_t i = 0; i < args.size(); ++i) positional[i] = bound(positional_[i], args[i]);
  for (const auto [key, value] : kwargs) {
    const std::string_view name = nb::borrow<nb::str>(key).c_str();
    if (const auto keyword = std::ranges::find(keywords_, name, &Member::name); keyword != keywords_.end()) {
      if (value.is_none()) continue;  // None means the default.
      try {
        keyword->set(options, bound(name, value));
      } catch (const nb::builtin_exception& error) {
        fail(std::format("argument '{}': {}", name, error.what()));
      } catch (const Error& error) {
        throw Error(error.code(), std::format("{}: {}", name, error.what()));
      }
      continue;
    }
    const auto place = static_cast<std::size_t>(std::ranges::find(positional_, name) - positional_.begin());
    if (place < args.size()) fail(std::format("got '{}' twice", name));
    if (place == positional_.size()) {
      std::vector<std::string> known = positional_;
      for (const Member& keyword : keywords_) known.push_back(keyword.name);
      fail(std::format("has no argument '{}': {}", name, compute::suggestion(name, known, "see its help")));
    }
    positional[place] = bound(name, value);
  }
  for (std::size_t i = 0; i < positional_.size(); ++i) {
    if (positional[i].is_valid()) continue;
    if (i < required_) fail(std::format("needs the argument '{}'", positional_[i]));
    positional[i] = nb::none();
  }
  if (params && !params->empty() && !has_filter) misuse("`params` goes with a filter");
  // Install a progress callback even if none was given, because it is what detects Ctrl-C.
  if (keywords_.empty() || keywords_.back().name != "progress") return;
  if (kwargs.get("progress", nb::none()).is_none()) keywords_.back().set(options, nb::none());
}

std::string Parameters::signature(bool has_self, std::span<const std::string> types, void* defaults,
                                  const std::string& result) const {
  std::vector<std::string> parts(has_self ? 1 : 0, "self");
  for (std::size_t i = 0; i < positional_.size(); ++i)
    parts.push_back(positional_[i] + ": " + types[i] + (i < required_ ? "" : " = None"));
  if (!keywords_.empty()) parts.emplace_back("*");
  for (const Member& keyword : keywords_) {
    const nb::object value = keyword.get(defaults);
    parts.push_back(std::format("{}: {} = {}", keyword.name, keyword.in(), nb::str(helper("spelled")(value)).c_str()));
  }
  return std::format("def {}({}) -> {}", function_, compute::join(parts, ", "), result);
}

void add_function(nb::handle scope, const char* name, bool has_self, Call call, const std::string& signature,
                  const char* doc) {
  if (has_self) {
    nb::cpp_function_def([call = std::move(call)](nb::handle self, const nb::args& args,
                                                  const nb::kwargs& kwargs) { return call(self, args, kwargs); },
                         nb::scope(scope), nb::name(name), nb::is_method(), nb::sig(signature.c_str()), doc);
    return;
  }
  nb::cpp_function_def(
      [call = std::move(call)](const nb::args& args, const nb::kwargs& kwargs) { return call({}, args, kwargs); },
      nb::scope(scope), nb::name(name), nb::sig(signature.c_str()), doc);
}

nb::dict state_of(const std::vector<Member>& members, void* owner) {
  nb::dict state;
  for (const Member& member : members) state[member.name.c_str()] = member.get(owner);
  return state;
}

void restore(const std::vector<Member>& members, const nb::dict& state, void* owner) {
  for (const Member& member : members) {
    if (state.contains(member.name.c_str())) member.set(owner, state[member.name.c_str()]);
  }
}

void add_properties(nb::handle type, const std::vector<Member>& members, void* (*owner_of)(nb::handle)) {
  nb::list names;
  for (const Member& member : members) {
    const std::string signature = std::format("def {}(self, /) -> {}", member.name, member.out());
    const nb::object getter =
        nb::cpp_function([get = member.get, owner_of](nb::handle self) { return get(owner_of(self)); },
                         nb::name(member.name.c_str()), nb::is_method(), nb::sig(signature.c_str()));
    nb::setattr(type, member.name.c_str(), nb::builtins()["property"](getter));
    names.append(member.name.c_str());
  }
  nb::setattr(type, "_fields", nb::tuple(names));
  nb::cpp_function_def([](nb::handle self) { return helper("describe")(self); }, nb::scope(type), nb::name("__repr__"),
                       nb::is_method(), nb::sig("def __repr__(self) -> str"));
}

}  // namespace whyvec::python
