#include "assess/advice.h"

#include "assess/advice/advisor.h"
#include "base/text.h"

static const char *const codes[] = {
    [HWF_MEMORY_CHANNELS_EMPTY] = "memory_channels_empty",
    [HWF_MEMORY_UNBALANCED] = "memory_unbalanced",
    [HWF_MEMORY_BELOW_RATED_SPEED] = "memory_below_rated_speed",
    [HWF_CORES_SWITCHED_OFF] = "cores_switched_off",
    [HWF_SLOW_GOVERNOR] = "slow_governor",
    [HWF_CLOCK_CAPPED] = "clock_capped",
    [HWF_TURBO_OFF] = "turbo_off",
    [HWF_POWER_CAPPED] = "power_capped",
    [HWF_SLOT_LIMITS_CARD] = "slot_limits_card",
    [HWF_BELOW_PEAK] = "below_peak",
};
_Static_assert(HWF_COUNT(codes) == HWF_ADVICE_CODES, "each code of advice needs a name");

void hwf_give_advice(struct hwf_advisor *advisor, enum hwf_advice_code code, const char *subject, double gain,
                     const char *format, ...)
{
    HWF_PRINTABLE_ARGUMENTS(message, format);
    struct hwf_advice *advice = HWF_LIST_ADD(advisor->given);

    if (advice)
        *advice = (struct hwf_advice){.code = strdup(codes[code]),
                                      .subject = strdup(subject),
                                      .message = HWF_TAKE(message),
                                      .gain_ratio = hwf_number(gain > 1 ? round(100 * gain) / 100 : NAN)};
    advisor->failed |= !advice || !advice->code || !advice->subject || !advice->message;
}

bool hwf_has_advised(const struct hwf_advisor *advisor, enum hwf_advice_code code, const char *subject)
{
    HWF_EACH(advice, advisor->given)
        if (hwf_text_equal(advice->code, codes[code]) && hwf_text_equal(advice->subject, subject))
            return true;
    return false;
}

struct hwf_short_text hwf_gain_text(double gain)
{
    if (!isfinite(gain) || gain < 1.005)
        return (struct hwf_short_text){"more"};
    if (gain < 1.95)
        return hwf_format_short("%.0f%% more", 100 * (gain - 1));
    if (gain < 2.05)
        return (struct hwf_short_text){"twice as much"};
    return hwf_format_short(gain < 99.5 ? "%.2g times as much" : "%.0f times as much", gain);
}

int hwf_advise(const struct hwf_facts *facts, const struct hwf_strings *silence, struct hwf_health *health)
{
    struct hwf_advisor advisor = {.facts = facts};

    hwf_advise_on_memory(&advisor);
    hwf_advise_on_cores(&advisor);
    hwf_advise_on_clocks(&advisor);
    hwf_advise_on_slots(&advisor);
    hwf_advise_on_results(&advisor);

    health->advice.known = health->silenced_advice.known = true;
    HWF_EACH(advice, advisor.given) {
        struct hwf_finding named = {.code = advice->code, .subject = advice->subject};
        bool is_silenced = !advisor.failed && hwf_is_silenced(silence, &named);
        struct hwf_advice_list *list = is_silenced ? &health->silenced_advice : &health->advice;

        advisor.failed = advisor.failed || HWF_LIST_APPEND(*list, *advice) < 0;
        if (advisor.failed)
            hwf_advice_clear(advice);
    }
    free(advisor.given.items);
    return advisor.failed ? -ENOMEM : 0;
}

static bool names_advice(const char *pattern)
{
    for (size_t i = 0; i < HWF_COUNT(codes); i++)
        if (hwf_setting_names_match(codes[i], hwf_pattern_code(pattern).text))
            return true;
    return false;
}

int hwf_silence_check(const char *pattern, struct hwf_error *error)
{
    struct hwf_short_text code = hwf_pattern_code(pattern);
    struct hwf_suggestion suggestion = {.word = code.text};
    const char *colon = strchr(pattern, ':');

    if (colon && !colon[1])
        return hwf_pattern_check(pattern, error);
    if (names_advice(pattern) || hwf_pattern_check(pattern, error) == 0)
        return 0;
    for (size_t i = 0; i < HWF_CODES; i++)
        hwf_suggestion_offer(&suggestion, hwf_codes[i].name);
    for (size_t i = 0; i < HWF_COUNT(codes); i++)
        hwf_suggestion_offer(&suggestion, codes[i]);
    if (suggestion.best && names_advice(suggestion.best))
        return HWF_FAIL(error, -EINVAL, "no advice has the code '%s'; did you mean '%s'?", code.text, suggestion.best);
    return -EINVAL;
}

int hwf_finding_pattern_check(const char *pattern, struct hwf_error *error)
{
    if (names_advice(pattern))
        return HWF_FAIL(error, -EINVAL,
                        "'%s' is advice, which never changes the status; to hide it, name it in 'silence' of [health]",
                        hwf_pattern_code(pattern).text);
    return hwf_pattern_check(pattern, error);
}
