/* Explains a saved kernel log of any size, piece by piece. */
#pragma once

#include "base/time_range.h"
#include "events/kernel/reader.h"

struct hwf_saved_log;

/* It keeps the events within RANGE, and no pointer. NULL without memory. */
struct hwf_saved_log *hwf_saved_log_new(const struct hwf_kernel_settings *settings, struct hwf_time_range range,
                                        struct hwf_time now);
void hwf_saved_log_free(struct hwf_saved_log *log);
HWF_DEFINE_CLEANUP(struct hwf_saved_log *, hwf_saved_log_free)

/* Takes the next bytes, cut anywhere. Returns -EBADMSG once they are clearly no log that it can read. */
int hwf_saved_log_write(struct hwf_saved_log *log, const char *data, size_t size, struct hwf_error *error);

struct hwf_saved_log_result {
    struct hwf_events events;
    struct hwf_kernel_stamps stamps; /* one for each event */
    struct hwf_strings notes;        /* what the reader should know about the log */
};
void hwf_saved_log_result_clear(struct hwf_saved_log_result *result);

/* Ends the log. Fills zeroed RET, which the caller clears in any case. */
int hwf_saved_log_finish(struct hwf_saved_log *log, struct hwf_saved_log_result *ret, struct hwf_error *error);
