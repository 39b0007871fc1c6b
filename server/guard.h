// Access control.
#pragma once

#include "server/exchange.h"
#include "server/server.h"

namespace whyvec::server {

// Throws kInvalidArgument if the options would expose the store without a token.
void check_options(const Options& options);

// Checks Host and Origin, to block cross-site requests and DNS rebinding. Throws a Refusal.
void check_sender(const Request& request, const Options& options);

void check_token(const Request& request, const Options& options);

}  // namespace whyvec::server
