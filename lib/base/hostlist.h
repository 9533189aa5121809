/* Slurm's host lists: "login1,gpu[01-16,20]", "rack[1-2]n[1-4]-ib". */
#pragma once

#include "base/error.h"
#include "base/list.h"

/* Of one list, since a few letters can stand for billions of names. Slurm has the same limit on a range. */
#define HWF_HOSTLIST_LIMIT 65536
#define HWF_HOSTLIST_MAX_DIGITS 9

/* Returns 0 to go on, or a negative errno to stop. */
typedef int hwf_host_visitor(const char *name, void *userdata);

/* Calls VISIT, which may be NULL, for each name in order. A wrong list gives -EINVAL, perhaps after some names. */
int hwf_hostlist_walk(const char *list, hwf_host_visitor *visit, void *userdata, struct hwf_error *error);
/*
 * The same for a list that people type to reach hosts. White space divides too, and the names may have what an address
 * has, which VISIT must check: "n[1-4]:80", "https://n1", "[::1]:[8000-8003]".
 */
int hwf_hostlist_walk_addresses(const char *list, hwf_host_visitor *visit, void *userdata, struct hwf_error *error);

/* Whether TEXT can stand in a host list as one name. */
bool hwf_hostlist_is_name(const char *text);

/*
 * A new list of NAMES, sorted and each once, or NULL without memory. Only a number that ends a name goes into
 * brackets, as every version of Slurm can read. A text that is no name stays as it is.
 */
char *hwf_hostlist_fold(const struct hwf_strings *names);
/* The same for people, with the brackets where they save most: "n[01-16].rack1.example". */
char *hwf_hostlist_fold_short(const struct hwf_strings *names);
