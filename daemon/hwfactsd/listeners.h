/* Listening sockets: those that systemd passed, those that were asked for, or else the defaults. */
#pragma once

#include "base/error.h"
#include "base/list.h"

struct listener {
    int fd;
    bool is_unix;
    char *own_path; /* of a socket file that is ours to remove */
};

struct listeners {
    HWF_LIST_MEMBERS(struct listener);
    int kernel_log_fd; /* /dev/kmsg, where systemd passed it beside them; else 0 */
};

/* Fills zeroed RET, which the caller clears in any case. CONTROL_DIRECTORY, for the default socket, may be NULL. */
int listeners_open(const struct hwf_strings *addresses, const char *control_directory, const struct hwf_log *log,
                   struct listeners *ret, struct hwf_error *error);
void listeners_clear(struct listeners *listeners);

/* A new string like "http://127.0.0.1:10842, unix:/run/hwfactsd/control". */
char *listeners_describe(const struct listeners *listeners, bool tls);
