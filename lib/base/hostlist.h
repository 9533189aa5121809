/* Slurm's host lists: "login1,gpu[01-16,20]", "rack[1-2]n[1-4]-ib". */
#pragma once

#include "base/error.h"

/* Of one list, since a few letters can stand for billions of names. Slurm has the same limit on a range. */
#define HWF_HOSTLIST_LIMIT 65536
#define HWF_HOSTLIST_MAX_DIGITS 9

/* Returns 0 to go on, or a negative errno to stop. */
typedef int hwf_host_visitor(const char *name, void *userdata);

/* Calls VISIT, which may be NULL, for each name in order. A wrong list gives -EINVAL, perhaps after some names. */
int hwf_hostlist_walk(const char *list, hwf_host_visitor *visit, void *userdata, struct hwf_error *error);
