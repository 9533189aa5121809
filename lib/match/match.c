/* Queries like "cores>=64,gpu_model~a100|h100": terms that must all hold, each with one or more alternatives. */
#include <ctype.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "match/capabilities.h"
#include "match/values.h"

#define OPERATOR_LETTERS "<>=!~"

/* How the node's value stands to a wanted one. */
enum relation {
    BELOW = 1,
    EQUAL = 2,
    ABOVE = 4,
    CONTAINS = 8,
};

static const struct comparison {
    const char *sign;
    unsigned relations;
    bool negated;
} comparisons[] = {
    {"=", EQUAL},          {"==", EQUAL}, {"!=", EQUAL, true},    {"<", BELOW},    {"<=", BELOW | EQUAL},
    {">=", ABOVE | EQUAL}, {">", ABOVE},  {"!~", CONTAINS, true}, {"~", CONTAINS},
};

struct term {
    const struct hwf_capability *capability;
    const struct comparison *comparison;
    struct hwf_strings alternatives;
};

static void term_clear(struct term *term)
{
    hwf_strings_clear(&term->alternatives);
}

static int refuse_bare_name(const char *name, struct hwf_error *error)
{
    if (hwf_capability_find(name, NULL))
        return HWF_FAIL(error, -EINVAL,
                        "it compares nothing; write it like cores>=64, and in a shell put the query in quotes");
    if (isdigit((unsigned char)*name))
        return HWF_FAIL(error, -EINVAL,
                        "a comma divides terms; write a fraction like 1.5, and alternatives like 32|64");
    return HWF_FAIL(error, -EINVAL, "it compares nothing; write it like cores>=64 or feature=%.40s", name);
}

static int parse_comparison(struct term *term, const char *sign, size_t length, struct hwf_error *error)
{
    bool ordered = term->capability->type <= HWF_CAPABILITY_VERSION;
    unsigned unfit = ordered ? CONTAINS : BELOW | ABOVE;
    const char *fitting = ordered ? "=, !=, <, <=, > or >=" : "=, !=, ~ (contains) or !~";

    if (term->capability->type == HWF_CAPABILITY_SWITCH) {
        unfit |= CONTAINS;
        fitting = "= or !=";
    }
    for (size_t i = 0; i < HWF_COUNT(comparisons); i++) {
        const struct comparison *comparison = &comparisons[i];

        if (strlen(comparison->sign) == length && strncmp(comparison->sign, sign, length) == 0 &&
            !(comparison->relations & unfit)) {
            term->comparison = comparison;
            return 0;
        }
    }
    return HWF_FAIL(error, -EINVAL, "%s cannot be compared by '%.*s'; use %s", term->capability->name,
                    (int)HWF_MIN(length, 8), sign, fitting);
}

static int parse_term(const char *text, struct term *term, struct hwf_error *error)
{
    const char *sign = text + strcspn(text, OPERATOR_LETTERS);
    const char *value = sign + strspn(sign, OPERATOR_LETTERS);
    HWF_AUTO_FREE char *name = strndup(text, sign - text);

    if (!name || hwf_strings_split(&term->alternatives, value, "|") < 0)
        return HWF_NO_MEMORY(error);
    if (!*sign)
        return refuse_bare_name(name, error);
    if (sign == text)
        return HWF_FAIL(error, -EINVAL, "the name is missing; write it like cores>=64");
    term->capability = hwf_capability_find(hwf_text_trim(name), error);
    if (!term->capability)
        return -EINVAL;
    if (term->alternatives.count == 0)
        return HWF_FAIL(error, -EINVAL, "the value is missing; write it like cores>=64");
    if (strpbrk(value, OPERATOR_LETTERS))
        return HWF_FAIL(error, -EINVAL, "it holds two comparisons; put a comma between terms");
    return parse_comparison(term, sign, value - sign, error);
}

static int relate_amount(const struct term *term, const json_t *actual, const char *wanted, struct hwf_error *error)
{
    double amount, value = json_number_value(actual);

    int r = hwf_match_parse_amount(term->capability->type, wanted, &amount, error);
    if (r < 0)
        return r;
    /* A figure copied from a document has 15 digits, and must equal itself. */
    if (fabs(value - amount) <= 1e-14 * amount)
        return EQUAL;
    return value < amount ? BELOW : ABOVE;
}

static int relate_version(const json_t *actual, const char *wanted, struct hwf_error *error)
{
    if (!hwf_match_is_version(wanted))
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not a version; write it like 8.0", wanted);
    int order = hwf_match_compare_versions(json_is_string(actual) ? json_string_value(actual) : "", wanted);
    if (order == 0)
        return EQUAL;
    return order < 0 ? BELOW : ABOVE;
}

static int relate_switch(const json_t *actual, const char *wanted, struct hwf_error *error)
{
    static const char *const words[][2] = {
        {"off", "on"}, {"no", "yes"}, {"false", "true"}, {"0", "1"}, {"disabled", "enabled"}};

    for (size_t i = 0; i < HWF_COUNT(words); i++)
        for (int value = 0; value < 2; value++)
            if (strcasecmp(wanted, words[i][value]) == 0)
                return json_is_true(actual) == value ? EQUAL : 0;
    return HWF_FAIL(error, -EINVAL, "'%.80s' is not a choice; write on or off", wanted);
}

static int check_choice(const char *const *choices, const char *wanted, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer all = {0};

    for (; *choices; choices++) {
        if (strcasecmp(*choices, wanted) == 0)
            return 0;
        hwf_buffer_join(&all, choices[1] ? ", " : " or ", *choices);
    }
    return HWF_FAIL(error, -EINVAL, "'%.80s' is not a choice; write %s", wanted, hwf_buffer_text(&all));
}

static int relate_name(const json_t *actual, const char *folded_wanted)
{
    HWF_AUTO_FREE char *folded = json_is_string(actual) ? hwf_match_fold(json_string_value(actual)) : NULL;

    if (!folded || !strstr(folded, folded_wanted))
        return 0;
    return strcmp(folded, folded_wanted) == 0 ? EQUAL | CONTAINS : CONTAINS;
}

/* ACTUAL is a name or a list of them. */
static int relate_names(const struct term *term, const json_t *actual, const char *wanted, struct hwf_error *error)
{
    HWF_AUTO_FREE char *folded = hwf_match_fold(wanted);

    if (!folded)
        return HWF_NO_MEMORY(error);
    if (!*folded)
        return HWF_FAIL(error, -EINVAL, "'%.80s' has neither letters nor digits; write a name", wanted);
    if (term->capability->type == HWF_CAPABILITY_WORDS && strpbrk(wanted, "&; "))
        return HWF_FAIL(error, -EINVAL, "'%.80s' is more than one name; write it like feature=avx2,feature=fma",
                        wanted);
    if (term->capability->choices && check_choice(term->capability->choices, wanted, error) < 0)
        return -EINVAL;

    int relations = relate_name(actual, folded);
    for (size_t i = 0; i < json_array_size(actual); i++)
        relations |= relate_name(json_array_get(actual, i), folded);
    return relations;
}

/* The relations that hold, or a negative errno. WANTED is judged even where ACTUAL is unknown. */
static int relate(const struct term *term, const json_t *actual, const char *wanted, struct hwf_error *error)
{
    if (hwf_capability_is_number(term->capability))
        return relate_amount(term, actual, wanted, error);
    if (term->capability->type == HWF_CAPABILITY_VERSION)
        return relate_version(actual, wanted, error);
    if (term->capability->type == HWF_CAPABILITY_SWITCH)
        return relate_switch(actual, wanted, error);
    return relate_names(term, actual, wanted, error);
}

/* Appends the verdict on TEXT to TERMS. Returns whether it holds, or a negative errno. */
static int judge_term(const struct hwf_facts *facts, const char *text, json_t *terms, struct hwf_error *error)
{
    HWF_CLEANUP(term_clear) struct term term = {0};
    unsigned relations = 0;

    int r = parse_term(text, &term, error);
    if (r < 0)
        return r;
    HWF_AUTO_JSON json_t *actual = term.capability->read(facts, term.capability);
    HWF_EACH(wanted, term.alternatives) {
        r = relate(&term, actual, hwf_text_trim(*wanted), error);
        if (r < 0)
            return r;
        relations |= r;
    }

    bool found = relations & term.comparison->relations;
    bool holds = !json_is_null(actual) && found != term.comparison->negated;
    json_t *verdict = json_pack("{s:o, s:O, s:b}", "term", hwf_json_text(text), "actual", actual, "holds", holds);
    return json_array_append_new(terms, verdict) < 0 ? HWF_NO_MEMORY(error) : holds;
}

int hwf_match(const struct hwf_facts *facts, const char *query, json_t **ret, struct hwf_error *error)
{
    HWF_AUTO_STRINGS struct hwf_strings texts = {0};
    HWF_AUTO_JSON json_t *terms = json_array();
    struct hwf_error cause;
    bool match = true;

    if (query && strlen(query) > HWF_MATCH_LIMIT_BYTES)
        return HWF_FAIL(error, -EINVAL, "the query is too long: it has %zu bytes, and the limit is %d", strlen(query),
                        HWF_MATCH_LIMIT_BYTES);
    if (hwf_strings_split(&texts, query ? query : "", ",\n") < 0)
        return HWF_NO_MEMORY(error);
    HWF_EACH(each, texts) {
        const char *text = hwf_text_trim(*each);

        int r = *text ? judge_term(facts, text, terms, &cause) : true;
        if (r < 0)
            return HWF_FAIL(error, r, "in '%.60s': %s", text, cause.message);
        match = match && r;
    }
    if (json_array_size(terms) == 0)
        return HWF_FAIL(error, -EINVAL, "the query is empty; write it like cores>=64,memory>=256GiB,feature=avx512f");
    *ret = json_pack("{s:b, s:O}", "match", match, "terms", terms);
    return *ret ? 0 : HWF_NO_MEMORY(error);
}

/* Of hundreds of features, names those that the term is about, or the one that it may have meant. */
static char *explain_words(const struct term *term, const json_t *actual)
{
    struct hwf_suggestion suggestion = {.word = hwf_text_trim(term->alternatives.items[0])};
    HWF_AUTO_BUFFER struct hwf_buffer found = {0};

    for (size_t i = 0; i < json_array_size(actual); i++) {
        const json_t *word = json_array_get(actual, i);
        bool related = false;

        if (!json_is_string(word))
            continue;
        hwf_suggestion_offer(&suggestion, json_string_value(word));
        HWF_EACH(wanted, term->alternatives)
            related |= HWF_MAX(relate_names(term, word, hwf_text_trim(*wanted), NULL), 0) & term->comparison->relations;
        if (related)
            hwf_buffer_printf(&found, " %s", json_string_value(word));
    }
    if (found.length > 0)
        return hwf_text_format("has%s", found.data);
    return suggestion.best ? hwf_text_format("absent; the nearest is %s", suggestion.best) : strdup("absent");
}

/* Whoever writes memory>=256 or triad>=350 is far off, and does not mean bytes. */
static bool lacks_unit(const struct term *term, const json_t *actual)
{
    double wanted;

    if (!json_is_number(actual) || term->capability->type == HWF_CAPABILITY_COUNT ||
        term->capability->type == HWF_CAPABILITY_TRANSFER_RATE)
        return false;
    const char *unit = hwf_parse_decimal(hwf_text_trim(term->alternatives.items[0]), &wanted);
    return unit && !*unit && wanted > 1 && fabs(log10(json_number_value(actual) / wanted)) > 5;
}

char *hwf_match_explain(const char *term, const json_t *actual)
{
    HWF_CLEANUP(term_clear) struct term parsed = {0};

    /* A newer daemon may know a name that this program does not. */
    if (parse_term(term, &parsed, NULL) < 0)
        return json_dumps(actual, JSON_ENCODE_ANY);
    if (json_is_array(actual))
        return explain_words(&parsed, actual);

    HWF_AUTO_FREE char *text = hwf_capability_format(parsed.capability, actual);
    return text && lacks_unit(&parsed, actual) ? hwf_text_format("%s; does the term lack a unit?", text)
                                               : HWF_TAKE(text);
}
