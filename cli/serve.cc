
#include <cstdlib>
#include <format>

#include "cli/commands.h"

namespace whyvec::cli {

void serve(const Arguments& args, Console& console) {
  server::Options options = args.serving;
  options.store = args.store;
  options.model = args.use_model().name;
  options.threads = args.threads;
  options.device = args.device;
  // The token is not an argument, because arguments are visible in the process list.
  if (const char* token = std::getenv("WHYVEC_TOKEN")) options.token = token;
  const auto ready = [&](const std::string& url) {
    console.report(Metadata{{"url", url}},
                   std::format("Serving {}{} until Ctrl-C.", url, options.write ? "" : ", read-only,"));
    console.finish();
  };
  server::serve(options, ready, [&](const std::string& message) { console.warn(message); });
}

}  // namespace whyvec::cli
