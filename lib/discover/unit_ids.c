#include "discover/unit_ids.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "discover/text_files.h"

/* A new string of the letters and digits of TEXT, in lower case and without a leading "0x". */
static char *essence_of(const char *text)
{
    char *essence = strdup(hwf_text_after(text, "0x") ? text + 2 : text), *end = essence;

    for (const char *letter = essence; letter && *letter; letter++)
        if (isalnum((unsigned char)*letter))
            *end++ = (char)tolower((unsigned char)*letter);
    if (end)
        *end = '\0';
    return essence;
}

static bool is_placeholder(const char *essence)
{
    static const char *const words[] = {"sernum", "serial", "empty", "default", "unknown", "nodimm"};

    for (size_t i = 0; i < HWF_COUNT(words); i++)
        if (strstr(essence, words[i]))
            return true;
    return !essence[strspn(essence, "0")] || !essence[strspn(essence, "f")] || !essence[strspn(essence, "x")] ||
           (strlen(essence) >= 8 && strstr("01234567890abcdef 0123456789abcdef", essence));
}

char *hwf_serial_fact(const char *text)
{
    HWF_AUTO_FREE char *fact = hwf_firmware_fact(text);
    HWF_AUTO_FREE char *essence = fact ? essence_of(fact) : NULL;

    return essence && !is_placeholder(essence) ? HWF_TAKE(fact) : NULL;
}

/* FNV-1a. Baselines keep the digests, so it can never change. */
char *hwf_fingerprint_of(const char *id)
{
    HWF_AUTO_FREE char *fact = hwf_serial_fact(id);
    HWF_AUTO_FREE char *essence = fact ? essence_of(fact) : NULL;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    if (!essence)
        return NULL;
    for (const char *letter = essence; *letter; letter++)
        hash = (hash ^ (unsigned char)*letter) * UINT64_C(0x100000001b3);
    return hwf_text_format("%016" PRIx64, hash);
}

void hwf_tally(json_t *counts, const char *text)
{
    if (text)
        json_object_set_new(counts, text, json_integer(json_integer_value(json_object_get(counts, text)) + 1));
}

bool hwf_is_shared(const json_t *counts, const char *text)
{
    return text && json_integer_value(json_object_get(counts, text)) > 1;
}
