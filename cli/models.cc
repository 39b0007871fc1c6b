#include "cli/commands.h"
#include "whyvec/whyvec.h"

namespace whyvec::cli {

Encoder encoder_for(const Arguments& args, const Store& store) { return args.use_model().encoder(&store); }

void embed(const Arguments& args, Console& console) {
  const Encoder encoder(args.store, args.threads, args.fetching);
  const auto items = read_items({args.inputs.begin(), args.inputs.end()}, console.with_warnings(args.reading), encoder);
  const Progress progress = console.progress();
  std::uint64_t done = 0;
  for (Item item; items->next(item);) {
    console.print(to_json(item) + '\n');
    if (!progress("embedding", ++done, items->size())) throw Error(ErrorCode::kCancelled, "cancelled while embedding");
  }
}

}  // namespace whyvec::cli
