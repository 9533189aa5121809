/* What --hosts takes: a Slurm host list with ports and IPv6 addresses, in which https:// holds for all that follow. */
#pragma once

#include "base/error.h"
#include "base/list.h"

/* Appends each host as LIST has it, and the URL of PATH there. One that comes twice counts once. -EINVAL if wrong. */
int hosts_expand(const char *list, const char *path, struct hwf_strings *ret_addresses, struct hwf_strings *ret_urls,
                 struct hwf_error *error);
