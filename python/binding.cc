#include "python/binding.h"

#include <algorithm>
#include <format>

#include "compute/text.h"

namespace whyvec::python {

void Parameters::parse(const nb::args& args, const nb::kwargs& kwargs, std::span<nb::handle> positional,
                       void* options) const {
  const auto fail = [&](const std::string& problem) {
    throw nb::type_error(std::format("{}() {}", function_, problem).c_str());
  };
  if (args.size() > positional_.size())
    fail(std::format("takes {} positional arguments, not {}: give options by name", positional_.size(), args.size()));
  for (std::size_t i = 0; i < args.size(); ++i) positional[i] = args[i];
  for (const auto [key, value] : kwargs) {
    const std::string_view name = nb::borrow<nb::str>(key).c_str();
    if (const auto keyword = std::ranges::find(keywords_, name, &Member::name); keyword != keywords_.end()) {
      if (value.is_none()) continue;  // None means the default.
      try {
        keyword->set(options, value);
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
    positional[place] = value;
  }
  for (std::size_t i = 0; i < positional_.size(); ++i) {
    if (!positional[i].is_valid()) fail(std::format("needs the argument '{}'", positional_[i]));
  }
  // Install a progress callback even if none was given, because it is what detects Ctrl-C.
  if (keywords_.empty() || keywords_.back().name != "progress") return;
  if (kwargs.get("progress", nb::none()).is_none()) keywords_.back().set(options, nb::none());
}

std::string Parameters::signature(bool has_self, std::span<const std::string> types, void* defaults,
                                  const std::string& result) const {
  std::vector<std::string> parts(has_self ? 1 : 0, "self");
  for (std::size_t i = 0; i < positional_.size(); ++i) parts.push_back(positional_[i] + ": " + types[i]);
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
