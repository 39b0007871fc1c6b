// The whole core API. File readers are in <whyvec/ingest.h>, a library of their own.
#pragma once

#include "whyvec/batch.h"
#include "whyvec/dictionary.h"
#include "whyvec/error.h"
#include "whyvec/explainer.h"
#include "whyvec/geo.h"
#include "whyvec/item.h"
#include "whyvec/limits.h"
#include "whyvec/options.h"
#include "whyvec/results.h"
#include "whyvec/shards.h"
#include "whyvec/store.h"
