/* From the kernel's messages to events. It does no I/O, and allocates nothing once it is made. */
#pragma once

#include "base/cleanup.h"
#include "events/kernel/settings.h"

struct hwf_kernel_message {
    const char *text;               /* without priority and time; it ends at a line feed or a NUL */
    struct hwf_time time;           /* becomes the event's */
    struct hwf_integer uptime_usec; /* tells how far apart two messages are; where unknown, TIME does */
    bool is_continuation;           /* a saved log shows it as a further line of the message before */
};

/* When a message came, as far as that is known. */
struct hwf_kernel_stamp {
    struct hwf_time time;
    struct hwf_integer uptime_usec;
};

struct hwf_kernel_stamps {
    HWF_LIST_MEMBERS(struct hwf_kernel_stamp);
};

/* Never negative, and 0 where nothing tells. */
int64_t hwf_kernel_distance_usec(struct hwf_kernel_stamp a, struct hwf_kernel_stamp b);

/* EVENT is an error, and its texts, none of them NULL, last until the handler returns. */
typedef void hwf_kernel_handler(void *userdata, const struct hwf_event *event, struct hwf_integer uptime_usec);

struct hwf_kernel_reader;

/* NULL without memory. */
struct hwf_kernel_reader *hwf_kernel_reader_new(hwf_kernel_handler *handler, void *userdata);
void hwf_kernel_reader_free(struct hwf_kernel_reader *reader);
HWF_DEFINE_CLEANUP(struct hwf_kernel_reader *, hwf_kernel_reader_free)

/* Replaces the site's overrides. It keeps no pointer. */
void hwf_kernel_reader_configure(struct hwf_kernel_reader *reader, const struct hwf_kernel_settings *settings);

/* Takes the next message, which must be the kernel's own, and calls the handler for each event. */
void hwf_kernel_reader_feed(struct hwf_kernel_reader *reader, const struct hwf_kernel_message *message);

/* Call it whenever no further message is waiting: a report of several lines is then given as far as it has come. */
void hwf_kernel_reader_flush(struct hwf_kernel_reader *reader);
