#include <exception>
#include <new>
#include <variant>

#include "cli/arguments.h"
#include "cli/console.h"
#include "whyvec/error.h"

namespace {

int run(whyvec::cli::Arguments args) {
  using whyvec::ErrorCode;
  whyvec::cli::Console console(args);
  // A progress bar takes over Ctrl-C, so one is made only if there is something to report.
  args.fetching = {console.with_warnings({}).notice, [&](auto... report) { return console.progress()(report...); }};
  try {
    args.command(args, console);
    if (!args.model.empty() && !args.model_was_used)
      console.warn("--model was not used, since nothing had to be embedded");
    console.finish();
    return 0;
  } catch (const whyvec::Error& error) {
    console.warn(error.what());
    return error.code() == ErrorCode::kInvalidArgument || error.code() == ErrorCode::kInvalidFilter ? 2 : 1;
  } catch (const std::bad_alloc&) {
    console.warn("there is not enough memory");
  } catch (const std::exception& error) {
    console.warn(error.what());
  }
  return 1;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): CLI11 throws only for a malformed grammar.
  const auto parsed = whyvec::cli::parse_arguments(argc, argv);
  const auto* args = std::get_if<whyvec::cli::Arguments>(&parsed);
  return args != nullptr ? run(*args) : *std::get_if<int>(&parsed);
}
