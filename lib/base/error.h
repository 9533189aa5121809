/* How lib/ speaks: a negative errno with a message for the caller, or a line for the program's log. */
#pragma once

#include <errno.h>
#include <syslog.h>

#include "base/macros.h"

/* Says what is wrong and what would be right, in lower case and without a full stop. */
struct hwf_error {
    char message[1024];
};

/* ERROR may be NULL, and its old message may be among the arguments. */
HWF_PRINTF(2, 3) void hwf_error_set(struct hwf_error *error, const char *format, ...);

/* Sets the message and yields CODE, a negative errno. CODE is evaluated first, so it may be -errno. */
#define HWF_FAIL(error, code, ...) \
    ({ \
        int code_ = (code); \
        hwf_error_set(error, __VA_ARGS__); \
        code_ < 0 ? code_ : -EIO; \
    })

#define HWF_NO_MEMORY(error) HWF_FAIL(error, -ENOMEM, "out of memory")

/* Where long-lived objects report what no caller is waiting to hear. PRIORITY is one of syslog's. */
struct hwf_log {
    void (*write)(void *userdata, int priority, const char *message);
    void *userdata;
};

/* LOG may be NULL. Only the loop's thread may call it. */
HWF_PRINTF(3, 4) void hwf_log(const struct hwf_log *log, int priority, const char *format, ...);
