// Who may ask.
#pragma once

#include "server/exchange.h"
#include "server/server.h"

namespace whyvec::server {

// Throws kInvalidArgument if they would expose the store without a token.
void check_options(const Options& options);

// Keeps other sites' pages out, even where their name leads to this machine. Throws a Refusal.
void check_sender(const Request& request, const Options& options);

void check_token(const Request& request, const Options& options);

}  // namespace whyvec::server
