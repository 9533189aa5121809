/* Reads the kernel's records: from /dev/kmsg, or from the plain file of a recording. One thread at a time may use it.
 */
#pragma once

#include "base/root.h"
#include "events/batch.h"
#include "events/kernel/settings.h"

struct hwf_stream;

/* Starts at the oldest record. PASSED_FD, of which it takes a copy, is -1 where dev/kmsg is to be opened. */
int hwf_stream_open(const struct hwf_root *root, int passed_fd, struct hwf_stream **ret, struct hwf_error *error);
void hwf_stream_free(struct hwf_stream *stream);

/* A descriptor that is readable while records wait, or -1 for a plain file. */
int hwf_stream_fd(const struct hwf_stream *stream);

/* Whether a plain file was replaced, removed or cut short, so that it must be opened again. */
bool hwf_stream_is_stale(const struct hwf_stream *stream, const struct hwf_root *root);

struct hwf_stream_read {
    const struct hwf_kernel_settings *settings;
    struct hwf_integer sequence; /* records up to this one are passed over; it moves on */
    uint32_t digest;             /* of that record */
    bool may_start_anew;         /* no boot id would tell that a plain file is another log */
    bool takes_unended_line;     /* where nobody will look again, and so for the rest of it */

    struct hwf_batch batch; /* with an event for records that were lost */
    double newest_uptime_seconds;
    bool at_end;
};

/* Reads a bounded number of records. */
int hwf_stream_read(struct hwf_stream *stream, struct hwf_stream_read *read, struct hwf_error *error);
