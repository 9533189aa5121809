/* Keeps what the setting "reference" names in memory: one file, or the files of a folder. It waits for no file. */
#pragma once

#include <sys/stat.h>

#include "assess/baseline.h"
#include "base/source.h"

struct hwf_reference_file {
    char *name; /* in the folder; for a single file, its path */
    struct stat seen;
    struct hwf_baseline *value; /* as it could last be read; NULL where it never could */
    char *problem;              /* why it cannot be read now, or NULL */
    bool may_pass;              /* the problem is not in its content, so reading is tried again */
};

struct hwf_reference_file_list {
    HWF_LIST_MEMBERS(struct hwf_reference_file);
};

/* The owner sets the first two members, and zeroes the rest. It must not move. */
struct hwf_reference_files {
    void (*changed)(void *userdata);
    void *userdata;

    struct hwf_source source;
    char *wanted_path;
    char *hostname;

    char *path; /* that the rest is of */
    bool is_folder;
    bool is_partial; /* the folder has too many files, so those were left out that are named like another host */
    struct hwf_reference_file_list list; /* by name */
    struct hwf_error problem;            /* empty for none. Meanwhile the list stays as it was */
};

/* Has PATH read where it has changed. NULL forgets everything. */
void hwf_reference_files_refresh(struct hwf_reference_files *files, struct hwf_sources *sources, const char *path);
/* Says which file of a large folder is needed, and returns whether that is news. HOSTNAME may be NULL. */
bool hwf_reference_files_set_host(struct hwf_reference_files *files, const char *hostname);
void hwf_reference_files_clear(struct hwf_reference_files *files);

/* "n1" is "n1.example.org", but "n1.example.org" is not "n1.example.com". */
bool hwf_is_same_host(const char *a, const char *b);
/* Whether the file's name is a host list rather than one name. */
bool hwf_reference_name_is_list(const char *name);
/* How many hosts the file's name stands for if HOSTNAME is among them, else 0. -EINVAL for a wrong host list. */
int hwf_reference_name_match(const char *name, const char *hostname, struct hwf_error *error);
