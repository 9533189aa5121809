/* How findings name parts, and how operators name findings. */
#include <ctype.h>
#include <fnmatch.h>

#include "assess/checks/check.h"
#include "base/text.h"

static struct hwf_part_label describe(const char *noun, const char *address, const char *model, const char *slot)
{
    struct hwf_part_label description;

    snprintf(description.text, sizeof description.text, "%.24s %.24s%s%.120s%s%s%.40s", noun,
             address ? address : "of unknown address", model ? " (" : "", model ? model : "", model ? ")" : "",
             slot ? " in slot " : "", slot ? slot : "");
    return description;
}

struct hwf_part_label hwf_describe_gpu(const struct hwf_gpu *gpu)
{
    return describe("GPU", gpu->pci_address, gpu->model, gpu->slot);
}

struct hwf_part_label hwf_describe_card(const struct hwf_device *card)
{
    static const char *const nouns[][2] = {{"network", "network card"},
                                           {"infiniband", "InfiniBand card"},
                                           {"nvme", "NVMe drive"},
                                           {"accelerator", "accelerator"}};
    const char *noun = "card";

    for (size_t i = 0; i < HWF_COUNT(nouns); i++)
        if (hwf_text_equal(nouns[i][0], card->kind))
            noun = nouns[i][1];
    return describe(noun, card->pci_address, card->model, card->slot);
}

struct hwf_short_text hwf_pattern_code(const char *pattern)
{
    return hwf_format_short("%.*s", (int)strcspn(pattern, ":"), pattern);
}

static const char *pattern_subject(const char *text)
{
    return strchr(text, ':') ? strchr(text, ':') + 1 : "*";
}

int hwf_pattern_check(const char *pattern, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer codes = {0};
    struct hwf_short_text code = hwf_pattern_code(pattern);
    struct hwf_suggestion suggestion = {.word = code.text};

    if (!*pattern_subject(pattern))
        return HWF_FAIL(error, -EINVAL, "'%.80s' lacks a subject; write it like slow:core:3, without spaces", pattern);
    for (size_t i = 0; i < HWF_CODES; i++) {
        if (hwf_setting_names_match(hwf_codes[i].name, code.text))
            return 0;
        hwf_suggestion_offer(&suggestion, hwf_codes[i].name);
        hwf_buffer_join(&codes, ", ", hwf_codes[i].name);
    }
    if (suggestion.best)
        return HWF_FAIL(error, -EINVAL, "no finding has the code '%s'; did you mean '%s'?", code.text, suggestion.best);
    return HWF_FAIL(error, -EINVAL, "no finding has the code '%s'; the codes are %s", code.text,
                    hwf_buffer_text(&codes));
}

bool hwf_pattern_matches(const char *pattern, const struct hwf_finding *finding)
{
    return fnmatch(pattern_subject(pattern), finding->subject, FNM_CASEFOLD) == 0 &&
           hwf_setting_names_match(hwf_pattern_code(pattern).text, finding->code);
}

/* The length of the longest pattern that matches; 0 for none. A setting has a limit on its words. */
static size_t best_match(const struct hwf_strings *patterns, const struct hwf_finding *finding)
{
    size_t length = 0;

    HWF_EACH(pattern, *patterns)
        if (hwf_pattern_matches(*pattern, finding))
            length = HWF_MAX(length, strlen(*pattern));
    return length;
}

bool hwf_is_silenced(const struct hwf_strings *silence, const struct hwf_finding *finding)
{
    return best_match(silence, finding) > 0;
}

enum hwf_status hwf_configured_severity(const struct hwf_health_settings *settings, const struct hwf_finding *finding)
{
    size_t warning = best_match(&settings->warning, finding), critical = best_match(&settings->critical, finding);

    if (warning + critical == 0)
        return finding->severity;
    return critical >= warning ? HWF_STATUS_CRITICAL : HWF_STATUS_WARNING;
}
