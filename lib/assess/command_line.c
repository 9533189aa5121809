#include "assess/command_line.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/list.h"
#include "base/text.h"

/* Beyond any machine, and small enough to be added. */
#define MAX_BYTES 1e18

/* A size like 512M, as the kernel's memparse() reads it. TEXT moves on to what follows. */
static int64_t take_size(const char **text)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = (double)strtoull(*text, &end, 0);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

    if (unit)
        bytes *= (double)(UINT64_C(1024) << 10 * (unit - units));
    *text = unit ? end + 1 : end;
    return (int64_t)HWF_MIN(bytes, MAX_BYTES);
}

/* Either a size, or sizes by the machine's memory, like 1G-64G:256M,64G-:512M. */
static int64_t crash_kernel_bytes(const char *text, int64_t memory_bytes)
{
    if (!strchr(text, ':'))
        return take_size(&text);
    do {
        int64_t start = take_size(&text);
        if (*text++ != '-')
            return 0;
        int64_t end = *text == ':' ? INT64_MAX : take_size(&text);
        if (*text++ != ':')
            return 0;
        int64_t size = take_size(&text);
        if (memory_bytes >= start && memory_bytes < end)
            return size;
    } while (*text++ == ',');
    return 0;
}

/* 0 where WORD sets none. maxcpus=0 leaves one CPU. */
static int64_t cpu_limit(const char *word)
{
    static const char *const keys[] = {"maxcpus=", "nr_cpus=", "possible_cpus="};
    int64_t count;

    for (size_t i = 0; i < HWF_COUNT(keys); i++)
        if (hwf_text_after(word, keys[i]) && hwf_text_to_integer(word + strlen(keys[i]), 10, &count) == 0)
            return HWF_MAX(count, 1);
    return strcmp(word, "nosmp") == 0;
}

int hwf_command_line_parse(const char *text, int64_t memory_bytes, struct hwf_command_line *ret)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};
    HWF_AUTO_BUFFER struct hwf_buffer limits = {0};
    int64_t high = 0, low = 0;

    if (hwf_strings_split(&words, text ? text : "", " ") < 0)
        return -ENOMEM;
    HWF_EACH(word, words) {
        const char *crash_kernel = hwf_text_after(*word, "crashkernel=");
        int64_t cpus = cpu_limit(*word);

        if (cpus > 0 && (ret->max_cpus == 0 || cpus < ret->max_cpus))
            ret->max_cpus = cpus;
        if (crash_kernel)
            *(strstr(crash_kernel, ",low") ? &low : &high) = crash_kernel_bytes(crash_kernel, memory_bytes);
        if (hwf_text_after(*word, "mem=") || hwf_text_after(*word, "memmap="))
            hwf_buffer_join(&limits, " ", *word);
    }
    ret->crash_kernel_bytes = high + low;
    ret->memory_limits = hwf_text_fact(hwf_buffer_text(&limits));
    return limits.failed ? -ENOMEM : 0;
}
