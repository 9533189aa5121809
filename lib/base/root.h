/*
 * Reads /proc and /sys of the running machine or of a recording. Paths are printf formats without a leading slash.
 * A file that is missing, unreadable or garbled gives the unknown value. So does a NULL root, which has no files.
 * In a recording, links resolve inside the tree, so that nothing of the host leaks in. Any thread may read.
 */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/list.h"
#include "base/optional.h"
#include "base/units.h"

/* /proc/cpuinfo of 8,192 x86 threads takes 14 MiB. */
#define HWF_ROOT_FILE_LIMIT (32 * HWF_MIB)

struct hwf_root;

/* DIRECTORY is NULL for the running machine. */
int hwf_root_open(const char *directory, struct hwf_root **ret);
void hwf_root_free(struct hwf_root *root);
HWF_DEFINE_CLEANUP(struct hwf_root *, hwf_root_free)

bool hwf_root_is_host(const struct hwf_root *root);

/* Returns a descriptor for the caller to close, or a negative errno. FLAGS are added to O_RDONLY | O_CLOEXEC. */
HWF_PRINTF(3, 4) int hwf_root_open_file(const struct hwf_root *root, int flags, const char *format, ...);
HWF_PRINTF(2, 3) bool hwf_root_exists(const struct hwf_root *root, const char *format, ...);
/* Appends the file's bytes, or returns a negative errno. */
HWF_PRINTF(3, 4) int hwf_root_read(const struct hwf_root *root, struct hwf_buffer *out, const char *format, ...);

/* A new string, trimmed and valid UTF-8. NULL for a blank file too. */
HWF_PRINTF(2, 3) char *hwf_root_text(const struct hwf_root *root, const char *format, ...);
HWF_PRINTF(2, 3) struct hwf_integer hwf_root_integer(const struct hwf_root *root, const char *format, ...);
/* With or without "0x". */
HWF_PRINTF(2, 3) struct hwf_integer hwf_root_hex(const struct hwf_root *root, const char *format, ...);
/* A new set from a list like "0-3,8". A file of one line feed is the empty set; one of no bytes is unknown. */
HWF_PRINTF(2, 3) hwloc_bitmap_t hwf_root_cpus(const struct hwf_root *root, const char *format, ...);
/* A new string with the target of a symbolic link, as it is written there. */
HWF_PRINTF(2, 3) char *hwf_root_link(const struct hwf_root *root, const char *format, ...);
/* The names in a directory, without dot files, sorted as people count. The caller clears them. */
HWF_PRINTF(2, 3) struct hwf_strings hwf_root_list(const struct hwf_root *root, const char *format, ...);

/* The calling thread's failed reads so far. Compared before and after, they tell "absent" from "unreadable". */
struct hwf_root_failures {
    unsigned count;     /* for any reason but ENOENT */
    unsigned shortages; /* for lack of descriptors or memory */
    int last_shortage;  /* a negative errno */
};

struct hwf_root_failures hwf_root_failures(void);
