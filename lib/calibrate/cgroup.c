#include "calibrate/cgroup.h"

#include <ctype.h>

#include "base/text.h"

#define CGROUPS "sys/fs/cgroup"
/* Version 1 writes "no limit" as the largest multiple of a page. */
#define NO_LIMIT (INT64_MAX / 2)
/* So that a few of them, in KiB, still add up. */
#define MAX_KEYED 1e15

/*
 * The directories of our group and of its ancestors, for one controller. In a container without a namespace the
 * lower ones do not exist, and the top one is the container's own.
 */
static struct hwf_strings ancestry(const struct hwf_root *root, const char *controller)
{
    HWF_AUTO_FREE char *membership = hwf_root_text(root, "proc/self/cgroup");
    HWF_AUTO_FREE char *directory = NULL;
    struct hwf_strings directories = {0};

    for (char *rest = membership, *line; (line = strsep(&rest, "\n"));) {
        HWF_AUTO_STRINGS struct hwf_strings controllers = {0};

        strsep(&line, ":");
        const char *names = strsep(&line, ":");
        if (!line || hwf_strings_split(&controllers, names, ",") < 0)
            continue;
        bool is_own = hwf_strings_contain(&controllers, controller);
        if (is_own || (!*names && !directory)) {
            const char *mount = is_own && !hwf_root_exists(root, CGROUPS "/%s", names) ? controller : names;
            free(directory);
            directory = hwf_text_format(CGROUPS "%s%s%s", is_own ? "/" : "", mount, line[1] ? line : "");
        }
    }
    while (directory && hwf_text_after(directory, CGROUPS) && hwf_strings_add(&directories, directory) == 0)
        *strrchr(directory, '/') = '\0';
    return directories;
}

struct hwf_integer hwf_keyed_integer(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *rest = hwf_text_after(line, key);
        double value;

        if (rest && isblank((unsigned char)*rest) && hwf_parse_decimal(rest + strspn(rest, " \t"), &value) &&
            value < MAX_KEYED)
            return hwf_integer((int64_t)value);
    }
    return (struct hwf_integer){0};
}

static struct hwf_number quota_of(const struct hwf_root *root, const char *directory)
{
    HWF_AUTO_FREE char *pair = hwf_root_text(root, "%s/cpu.max", directory);
    double quota = 0, period = 0;

    if (pair) {
        const char *rest = hwf_parse_decimal(pair, &quota);
        if (rest && *rest == ' ')
            hwf_parse_decimal(rest + 1, &period);
    } else {
        quota = hwf_root_integer(root, "%s/cpu.cfs_quota_us", directory).value;
        period = hwf_root_integer(root, "%s/cpu.cfs_period_us", directory).value;
    }
    return quota > 0 && period > 0 ? hwf_number(quota / period) : (struct hwf_number){0};
}

struct hwf_number hwf_cgroup_cpu_quota(const struct hwf_root *root)
{
    HWF_AUTO_STRINGS struct hwf_strings directories = ancestry(root, "cpu");
    struct hwf_number tightest = {0};

    HWF_EACH(directory, directories) {
        struct hwf_number quota = quota_of(root, *directory);
        if (quota.known && (!tightest.known || quota.value < tightest.value))
            tightest = quota;
    }
    return tightest;
}

static void tighten(struct hwf_integer *bound, struct hwf_integer value)
{
    if (value.known && value.value >= 0 && value.value < NO_LIMIT && (!bound->known || value.value < bound->value))
        *bound = value;
}

static int64_t memory_in_use(const struct hwf_root *root, const char *directory)
{
    HWF_AUTO_FREE char *statistics = hwf_root_text(root, "%s/memory.stat", directory);
    struct hwf_integer used = hwf_root_integer(root, "%s/memory.current", directory);
    const char *droppable = used.known ? "inactive_file" : "total_inactive_file";

    if (!used.known)
        used = hwf_root_integer(root, "%s/memory.usage_in_bytes", directory);
    return HWF_MAX(HWF_MAX(used.value, 0) - hwf_keyed_integer(statistics, droppable).value, 0);
}

struct hwf_cgroup_memory hwf_cgroup_memory(const struct hwf_root *root)
{
    /* Beyond memory.high the kernel stalls the whole daemon, so it is as good as a limit. */
    static const char *const files[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    HWF_AUTO_STRINGS struct hwf_strings directories = ancestry(root, "memory");
    struct hwf_cgroup_memory memory = {0};

    HWF_EACH(directory, directories) {
        struct hwf_integer limit = {0};

        for (size_t i = 0; i < HWF_COUNT(files); i++)
            tighten(&limit, hwf_root_integer(root, "%s/%s", *directory, files[i]));
        if (!limit.known)
            continue;
        int64_t room = limit.value - memory_in_use(root, *directory);
        tighten(&memory.limit_bytes, limit);
        tighten(&memory.room_bytes, hwf_integer(HWF_MAX(room, 0)));
    }
    return memory;
}

/* A group is protected only within what its ancestors are, so those at the top tell all. */
int64_t hwf_cgroup_protected_cache_bytes(const struct hwf_root *root)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, CGROUPS);
    int64_t sum = 0;

    HWF_EACH(name, names) {
        HWF_AUTO_FREE char *minimum = hwf_root_text(root, CGROUPS "/%s/memory.min", *name);
        int64_t bytes = INT64_MAX;

        if (!minimum || (hwf_text_to_integer(minimum, 10, &bytes) == 0 && bytes <= 0))
            continue;
        HWF_AUTO_FREE char *statistics = hwf_root_text(root, CGROUPS "/%s/memory.stat", *name);
        sum += HWF_MIN(bytes, hwf_keyed_integer(statistics, "inactive_file").value +
                                  hwf_keyed_integer(statistics, "active_file").value);
    }
    return sum;
}
