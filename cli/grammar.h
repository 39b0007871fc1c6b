#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <ranges>

#include "app/requests.h"
#include "cli/commands.h"

namespace whyvec::cli {

inline std::string flag_for(std::string_view name) {
  std::string flag = (name.size() == 1 ? "-" : "--") + std::string(name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

// The kinds of option and command that the command line is made of.
class Grammar {
 public:
  using App = CLI::App;

  App& app() { return app_; }

  // Writes the values of --param into the filters. Call it once, after parsing.
  void bind_filters() {
    if (args_.given.erase("params") == 0) return;
    bool has_filter = false;
    for (const auto& [filter, bind] : binders_) has_filter |= bind(params_.values);
    require(has_filter, "--param goes with a filter");
  }

 protected:
  // `literals` are the words after "--".
  Grammar(Arguments& args, std::vector<std::string> literals)
      : args_(args), literals_(std::move(literals)), app_("Vector search that says why.", "whyvec") {}

  // A repeatable option with verbatim values. CLI11's own lists would split a bracketed value, and read 010 as octal.
  CLI::Option* each(App& app, const std::string& name, const std::function<void(const std::string&)>& take,
                    const std::string& help) {
    return app.add_option_function<std::string>(name, take, help)->trigger_on_parse()->take_all();
  }

  // An option of any type that app::parse() reads.
  template <class T>
  CLI::Option* option(App& app, const app::FieldInfo& info, T& target) {
    const std::string flag = flag_for(info.outer_name());
    const std::string help = app::describe(info, target);
    args_.flags.emplace(info.name, flag);
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(flag, target, help);
    } else {
      const auto take = [this, &target, flag, name = info.name, commas = info.commas](const std::string& text) {
        args_.given.emplace(name);
        try {
          if (!commas) return app::parse(text, target);
          for (const auto part : std::views::split(text, ',')) app::parse(std::string_view(part), target);
        } catch (const Error& error) {
          throw CLI::ValidationError(flag, error.what());
        }
      };
      CLI::Option* added = app::IsList<T> || std::is_same_v<T, app::NamedValues>
                               ? each(app, flag, take, help)
                               : app.add_option_function<std::string>(flag, take, help);
      if constexpr (std::is_constructible_v<std::optional<std::string>, T> &&
                    !std::is_same_v<T, std::filesystem::path>) {
        if (app::is_filter(info.name)) take_params(app, target);
      }
      return added->type_name(std::string(info.value));
    }
  }

  // `filter` is a string, or an optional one.
  template <class T>
  void take_params(App& app, T& filter) {
    if (app.get_option_no_throw("--param") == nullptr)
      option(app, {"params", app::kParams.value, app::kParams.help, kAll, "param"}, params_);
    binders_[&filter] = [&filter](const Metadata& params) {
      const std::string text = std::optional(filter).value_or("");
      if (!text.empty()) filter = bind_filter(text, params);
      return !text.empty();
    };
  }

  // The options of a request: all of them, or only those named.
  template <class Options>
  void fields(App& app, Options& options, const std::vector<std::string_view>& only = {}) {
    app::for_each_field<Options>([&](const app::FieldInfo& info, auto member) {
      if (only.empty() || std::ranges::contains(only, info.name)) option(app, info, options.*member);
    });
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

  // Adds a command. The positional arguments after STORE go to `operands`, and must number `least` to `most`.
  App& command(const std::string& name, Command run, const std::string& usage, const std::string& help,
               std::vector<std::string>* operands = nullptr, std::size_t least = 0, std::size_t most = 0) {
    App& app = *parent_->add_subcommand(name, help)->group(group_)->allow_extras();
    const std::string line = std::format("whyvec {}{} {}{}{}", parent_ == &app_ ? "" : parent_->get_name() + ' ', name,
                                         run == embed ? "MODEL" : "STORE", usage.empty() ? "" : " ", usage);
    app.usage("Usage: " + line);
    common(app);
    app.callback([=, this, &app] {
      std::vector<std::string> rest = app.remaining();
      const auto option = std::ranges::find_if(rest, [](const std::string& word) {
        return word.size() > 1 && word[0] == '-' && word[1] != '.' && (word[1] < '0' || word[1] > '9');
      });
      if (option != rest.end()) throw CLI::ValidationError(std::format("{} has no option {}", name, *option));
      rest.insert(rest.end(), literals_.begin(), literals_.end());
      if (rest.size() <= least || rest.size() - 1 > most) throw CLI::ValidationError("usage: " + line);
      args_.command = run;
      args_.store = rest[0];
      if (operands != nullptr) operands->assign(rest.begin() + 1, rest.end());
    });
    return app;
  }

  // Adds a command group. Later calls of command() add its subcommands.
  void family(const std::string& name, const std::string& help) {
    parent_ = app_.add_subcommand(name, help)->group("More kinds of concept");
    common(*parent_->require_subcommand(1));
    group_ = "Commands";
  }

  Arguments& args_;
  std::vector<std::string> literals_;
  App app_;
  App* parent_ = &app_;  // The parent of the commands that are added next.
  std::string group_;
  app::NamedValues params_;
  std::map<const void*, std::function<bool(const Metadata&)>> binders_;
};

}  // namespace whyvec::cli
