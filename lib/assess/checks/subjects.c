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

struct silence {
    char code[64];
    const char *subject;
};

static struct silence parse_silence(const char *text)
{
    struct silence silence;
    size_t length = strcspn(text, ":");

    snprintf(silence.code, sizeof silence.code, "%.*s", (int)HWF_MIN(length, sizeof silence.code), text);
    silence.subject = text[length] ? text + length + 1 : "*";
    return silence;
}

int hwf_silence_check(const char *text, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer codes = {0};
    struct silence silence = parse_silence(text);
    struct hwf_suggestion suggestion = {.word = silence.code};

    if (!*silence.subject)
        return HWF_FAIL(error, -EINVAL, "'%.80s' lacks a subject; write it like slow:core:3, without spaces", text);
    for (size_t i = 0; i < HWF_CODES; i++) {
        if (hwf_setting_names_match(hwf_codes[i].name, silence.code))
            return 0;
        hwf_suggestion_offer(&suggestion, hwf_codes[i].name);
        hwf_buffer_separate(&codes, ", ");
        hwf_buffer_add(&codes, hwf_codes[i].name);
    }
    if (suggestion.best)
        return HWF_FAIL(error, -EINVAL, "no finding has the code '%s'; did you mean '%s'?", silence.code,
                        suggestion.best);
    return HWF_FAIL(error, -EINVAL, "no finding has the code '%s'; the codes are %s", silence.code,
                    hwf_buffer_text(&codes));
}

bool hwf_is_silenced(const struct hwf_strings *silence, const struct hwf_finding *finding)
{
    HWF_EACH(text, *silence) {
        struct silence one = parse_silence(*text);

        if (hwf_setting_names_match(one.code, finding->code) &&
            fnmatch(one.subject, finding->subject, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}
