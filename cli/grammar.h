#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "cli/commands.h"

namespace whyvec::cli {

template <class Number>
Number number_in(const std::string& text, const std::string& option, const char* expected) {
  Number number{};
  const auto [end, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), text.data() + text.size(), number);
  if (error != std::errc{} || *end != '\0')
    throw CLI::ValidationError(option, fmt::format("expected {}, not '{}'", expected, text));
  return number;
}

// The kinds of option and command that the command line is made of.
class Grammar {
 public:
  using App = CLI::App;

  App& app() { return app_; }

 protected:
  // `literals` are the words after "--".
  Grammar(Arguments& args, std::vector<std::string> literals)
      : args_(args), literals_(std::move(literals)), app_("Vector search that says why.", "whyvec") {}

  // Each value is taken as it stands: CLI11's own lists would split one in brackets, and read 010 as octal.
  CLI::Option* each(App& app, const std::string& name, const std::function<void(const std::string&)>& take,
                    const std::string& help) {
    return app.add_option_function<std::string>(name, take, help)->trigger_on_parse()->take_all();
  }

  CLI::Option* list(App& app, const std::string& name, std::vector<std::string>& values, const std::string& help) {
    return each(app, name, [&values](const std::string& value) { values.push_back(value); }, help);
  }

  template <class Target>
  CLI::Option* count(App& app, const std::string& name, Target& target, const std::string& help) {
    const auto take = [&target, name](const std::string& text) {
      target = number_in<std::size_t>(text, name, "a whole number, 0 or more");
    };
    return app.add_option_function<std::string>(name, take, help)->type_name("N");
  }

  template <class Target, class Names>
  CLI::Option* choice(App& app, const std::string& name, Target& target, const Names& names, int first,
                      const std::string& help) {
    const std::vector<std::string> all(names.begin(), names.end());
    const auto take = [&target, all, first](const std::string& text) {
      using Enum = std::remove_reference_t<decltype(*std::optional(target))>;
      target = static_cast<Enum>(first + (std::ranges::find(all, text) - all.begin()));
    };
    return app.add_option_function<std::string>(name, take, help)
        ->transform(CLI::IsMember(all, CLI::ignore_case))
        ->type_name("");
  }

  void common(App& app) {
    app.add_flag("--json", args_.json, "Write JSON Lines");
    app.add_option("--threads", args_.threads, "Threads to use (default: all cores)")->type_name("N");
    choice(app, "--device", args_.device, std::array{"cpu", "cuda"}, 0, "Where to compute (default: cpu)");
  }

  // What follows STORE and is no option goes to `operands`, of which there must be from `least` to `most`.
  App& command(const std::string& name, Command run, const std::string& usage, const std::string& help,
               std::vector<std::string>* operands = nullptr, std::size_t least = 0, std::size_t most = 0) {
    App& app = *parent_->add_subcommand(name, help)->group(group_)->allow_extras();
    const std::string line = fmt::format("whyvec {}{} {}{}{}", parent_ == &app_ ? "" : parent_->get_name() + ' ', name,
                                         run == embed ? "MODEL" : "STORE", usage.empty() ? "" : " ", usage);
    app.usage("Usage: " + line);
    common(app);
    app.callback([=, this, &app] {
      std::vector<std::string> rest = app.remaining();
      const auto option = std::ranges::find_if(rest, [](const std::string& word) {
        return word.size() > 1 && word[0] == '-' && word[1] != '.' && (word[1] < '0' || word[1] > '9');
      });
      if (option != rest.end()) throw CLI::ValidationError(fmt::format("{} has no option {}", name, *option));
      rest.insert(rest.end(), literals_.begin(), literals_.end());
      if (rest.size() <= least || rest.size() - 1 > most) throw CLI::ValidationError("usage: " + line);
      args_.command = run;
      args_.store = rest[0];
      if (operands != nullptr) operands->assign(rest.begin() + 1, rest.end());
    });
    return app;
  }

  // The commands to come are this one's.
  void family(const std::string& name, const std::string& help) {
    parent_ = app_.add_subcommand(name, help)->group("More kinds of concept");
    common(*parent_->require_subcommand(1));
    group_ = "Commands";
  }

  Arguments& args_;
  std::vector<std::string> literals_;
  App app_;
  App* parent_ = &app_;  // Of the commands to come.
  std::string group_;
};

}  // namespace whyvec::cli
