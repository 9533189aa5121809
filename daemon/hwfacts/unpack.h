/* Unpacks a recording into a private folder under $TMPDIR, which goes away however this process ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct unpacked {
    char *folder;
    pid_t remover; /* a child that removes the folder once PIPE_FD is closed */
    int pipe_fd;
};

bool has_archive_name(const char *path);

/* Where *SYSROOT is an archive, points it to a folder that lasts until RET is cleared. Returns an exit status. */
int unpack_sysroot(const char **sysroot, struct unpacked *ret);
void unpacked_clear(struct unpacked *unpacked);
