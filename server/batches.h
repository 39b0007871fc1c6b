// Several requests to one route, sent as a JSON array.
#pragma once

#include "server/routes.h"

namespace whyvec::server {

bool is_batch(const Route& route, const Request& request);

// Answers all from one state of the store, as {"results": [...]}. If one fails, the batch fails with its number.
Response answer_batch(const Route& route, const Context& context, const Request& request);

}  // namespace whyvec::server
