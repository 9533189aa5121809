/* Unpacks a recording into a private folder under $TMPDIR, which goes away however this process ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct unpacked {
    char *folder;
    pid_t remover; /* a child that removes the folder once PIPE_FD is closed */
    int pipe_fd;
};

bool has_archive_name(const char *path);

/* Fills zeroed RET, which is to be cleared even after a failure. -EINVAL blames the archive. */
int unpack(const char *path, struct unpacked *ret, struct hwf_error *error);
void unpacked_clear(struct unpacked *unpacked);
