/* One route of many daemons, asked at once. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"

/* Of one answer or file. */
#define FETCH_LIMIT_BYTES (32 << 20)

/* INDEX is the URL's. BODY is NULL where no answer with status 200 came, and REASON says why. Negative to stop. */
typedef int fetch_visitor(size_t index, const struct hwf_buffer *body, const char *reason, void *userdata);

/*
 * Calls VISIT once for each of URLS, as the answers come. Each has TIMEOUT_USEC, and all wait side by side as far as
 * the limit on descriptors allows. The time that VISIT takes counts against none.
 */
int fetch_all(const struct hwf_strings *urls, int64_t timeout_usec, fetch_visitor *visit, void *userdata,
              struct hwf_error *error);
