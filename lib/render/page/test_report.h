/* The last test as one HTML file that needs nothing else, to send to a vendor. */
#pragma once

#include "base/buffer.h"
#include "model/facts.h"

/* LOG, which may be NULL, gives the errors from the start of the run to its end. */
void hwf_write_test_report(const struct hwf_facts *facts, const struct hwf_events *log, struct hwf_buffer *out);
