#include "base/setting.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_WORDS 4096

bool hwf_setting_names_match(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "-_ ");
        b += strspn(b, "-_ ");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

const void *hwf_find_row(const void *table, size_t row_size, const char *name, const char *what,
                         struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer names = {0};
    struct hwf_suggestion suggestion = {.word = name};

    for (const char *row = table, *own; (own = *(const char *const *)row); row += row_size) {
        if (hwf_setting_names_match(own, name))
            return row;
        hwf_suggestion_offer(&suggestion, own);
        hwf_buffer_join(&names, ", ", own);
    }
    if (suggestion.best)
        hwf_error_set(error, "unknown %s '%.80s'; did you mean '%s'?", what, name, suggestion.best);
    else
        hwf_error_set(error, "unknown %s '%.80s'; the %ss are %s", what, name, what, hwf_buffer_text(&names));
    return NULL;
}

const struct hwf_setting *hwf_settings_find(const struct hwf_setting *table, const char *key, struct hwf_error *error)
{
    return hwf_find_row(table, sizeof *table, key, "setting", error);
}

static int parse_text(const struct hwf_setting *setting, char **field, const char *text, struct hwf_error *error)
{
    int r = setting->check ? setting->check(text, error) : 0;
    if (r < 0)
        return r;

    char *copy = strdup(text);
    if (!copy)
        return HWF_NO_MEMORY(error);
    free(*field);
    *field = copy;
    return 0;
}

static int parse_words(const struct hwf_setting *setting, struct hwf_strings *field, const char *text,
                       struct hwf_error *error)
{
    HWF_AUTO_STRINGS struct hwf_strings words = {0};

    if (hwf_strings_split(&words, text, ", \t\"") < 0)
        return HWF_NO_MEMORY(error);
    HWF_EACH(word, words) {
        int r = setting->check ? setting->check(*word, error) : 0;
        if (r < 0)
            return r;
    }
    HWF_EACH(word, words) {
        if (field->count >= MAX_WORDS && !hwf_strings_contain(field, *word))
            return HWF_FAIL(error, -E2BIG, "the list has more than the limit of %d words", MAX_WORDS);
        if (hwf_strings_add_unique(field, *word) < 0)
            return HWF_NO_MEMORY(error);
    }
    return 0;
}

static int parse_switch(bool *field, const char *text, struct hwf_error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

    for (size_t i = 0; i < HWF_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *field = i % 2 == 1;
            return 0;
        }
    return HWF_FAIL(error, -EINVAL, "'%.80s' is neither yes nor no", text);
}

int hwf_find_choice(const char *const *choices, const char *text, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer all = {0};

    for (int i = 0; choices[i]; i++) {
        if (hwf_setting_names_match(choices[i], text))
            return i;
        hwf_buffer_join(&all, choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return HWF_FAIL(error, -EINVAL, "'%.80s' is not a choice; write %s", text, hwf_buffer_text(&all));
}

static int parse_choice(const struct hwf_setting *setting, void *field, const char *text, struct hwf_error *error)
{
    int index = hwf_find_choice(setting->choices, text, error);

    if (index >= 0)
        memcpy(field, &index, sizeof index);
    return HWF_MIN(index, 0);
}

static int parse_amount(enum hwf_setting_type type, const char *text, int64_t *ret, struct hwf_error *error)
{
    if (type == HWF_SETTING_DURATION)
        return hwf_parse_duration(text, ret, error);
    if (type == HWF_SETTING_SIZE)
        return hwf_parse_size(text, ret, error);
    if (hwf_text_to_integer(text, 10, ret) < 0)
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not a whole number; write digits alone, like 64", text);
    return 0;
}

static int parse_bounded(const struct hwf_setting *setting, int64_t *field, const char *text, struct hwf_error *error)
{
    const char *minimum = setting->minimum ? setting->minimum : "0";
    int64_t value, bound;

    int r = parse_amount(setting->type, text, &value, error);
    if (r < 0)
        return r;
    if (parse_amount(setting->type, minimum, &bound, NULL) == 0 && value < bound)
        return HWF_FAIL(error, -ERANGE, "'%.80s' is too small; the minimum is %s", text, minimum);
    if (setting->maximum && parse_amount(setting->type, setting->maximum, &bound, NULL) == 0 && value > bound)
        return HWF_FAIL(error, -ERANGE, "'%.80s' is too large; the maximum is %s", text, setting->maximum);
    *field = value;
    return 0;
}

static int parse_percent(double *field, const char *text, struct hwf_error *error)
{
    double percent;

    const char *rest = hwf_parse_decimal(text, &percent);
    /* Without the sign, 0.5 could be half, or half a percent. */
    if (!rest || percent > 100 || (strcmp(rest + strspn(rest, " "), "%") != 0 && (*rest || percent != 0)))
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not a percentage; write it like 2.5%%, from 0%% to 100%%", text);
    *field = percent / 100;
    return 0;
}

static int parse_cpus(hwloc_bitmap_t *field, const char *text, struct hwf_error *error)
{
    hwloc_bitmap_t cpus;

    if (hwf_cpus_parse(text, &cpus) < 0)
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not a list of CPUs; write it like 0-3,8", text);
    hwloc_bitmap_free(*field);
    *field = cpus;
    return 0;
}

static size_t field_size(enum hwf_setting_type type)
{
    static const size_t sizes[] = {
        [HWF_SETTING_TEXT] = sizeof(char *),         [HWF_SETTING_WORDS] = sizeof(struct hwf_strings),
        [HWF_SETTING_SWITCH] = sizeof(bool),         [HWF_SETTING_CHOICE] = sizeof(int),
        [HWF_SETTING_INTEGER] = sizeof(int64_t),     [HWF_SETTING_DURATION] = sizeof(int64_t),
        [HWF_SETTING_SIZE] = sizeof(int64_t),        [HWF_SETTING_PERCENT] = sizeof(double),
        [HWF_SETTING_CPUS] = sizeof(hwloc_bitmap_t),
    };
    return sizes[type];
}

static void clear_field(const struct hwf_setting *setting, void *field)
{
    if (setting->type == HWF_SETTING_TEXT)
        free(*(char **)field);
    else if (setting->type == HWF_SETTING_WORDS)
        hwf_strings_clear(field);
    else if (setting->type == HWF_SETTING_CPUS)
        hwloc_bitmap_free(*(hwloc_bitmap_t *)field);
    memset(field, 0, field_size(setting->type));
}

int hwf_setting_parse(const struct hwf_setting *setting, void *settings, const char *text, struct hwf_error *error)
{
    void *field = (char *)settings + setting->offset;

    if (!*text) {
        clear_field(setting, field);
        if (!setting->initial || setting->type == HWF_SETTING_WORDS)
            return 0;
        text = setting->initial;
    }
    switch (setting->type) {
    case HWF_SETTING_TEXT:
        return parse_text(setting, field, text, error);
    case HWF_SETTING_WORDS:
        return parse_words(setting, field, text, error);
    case HWF_SETTING_SWITCH:
        return parse_switch(field, text, error);
    case HWF_SETTING_CHOICE:
        return parse_choice(setting, field, text, error);
    case HWF_SETTING_PERCENT:
        return parse_percent(field, text, error);
    case HWF_SETTING_CPUS:
        return parse_cpus(field, text, error);
    default:
        return parse_bounded(setting, field, text, error);
    }
}

int hwf_settings_set(const struct hwf_setting *table, void *settings, const char *key, const char *text,
                     struct hwf_error *error)
{
    struct hwf_error cause;

    const struct hwf_setting *setting = hwf_settings_find(table, key, error);
    if (!setting)
        return -EINVAL;
    int r = hwf_setting_parse(setting, settings, text, &cause);
    return r < 0 ? HWF_FAIL(error, r, "%s: %s", setting->key, cause.message) : 0;
}

int hwf_settings_init(const struct hwf_setting *table, void *settings)
{
    for (const struct hwf_setting *setting = table; setting->key; setting++) {
        int r = setting->initial ? hwf_setting_parse(setting, settings, setting->initial, NULL) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int copy_field(const struct hwf_setting *setting, void *to, const void *from)
{
    if (setting->type == HWF_SETTING_WORDS) {
        HWF_EACH(word, *(const struct hwf_strings *)from)
            if (hwf_strings_add(to, *word) < 0)
                return -ENOMEM;
        return 0;
    }
    memcpy(to, from, field_size(setting->type));
    if (setting->type == HWF_SETTING_TEXT && *(char **)to)
        return (*(char **)to = strdup(*(char **)to)) ? 0 : -ENOMEM;
    if (setting->type == HWF_SETTING_CPUS && *(hwloc_bitmap_t *)to)
        return (*(hwloc_bitmap_t *)to = hwloc_bitmap_dup(*(hwloc_bitmap_t *)to)) ? 0 : -ENOMEM;
    return 0;
}

int hwf_settings_copy(const struct hwf_setting *table, void *to, const void *from)
{
    for (const struct hwf_setting *setting = table; setting->key; setting++) {
        int r = copy_field(setting, (char *)to + setting->offset, (const char *)from + setting->offset);
        if (r < 0)
            return r;
    }
    return 0;
}

void hwf_settings_clear(const struct hwf_setting *table, void *settings)
{
    for (const struct hwf_setting *setting = table; setting->key; setting++)
        clear_field(setting, (char *)settings + setting->offset);
}
