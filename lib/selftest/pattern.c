#include "selftest/pattern.h"

#include "selftest/operations/loop.h"

/* A page stays in the first cache from its check until it has been read back. */
#define PAGE_WORDS 512
/* The next page arrives while this one is written and read back. */
#define PREFETCH_WORDS PAGE_WORDS

struct page_loops {
    bool (*differs)(const uint64_t *page, const uint64_t *words, uint64_t key);
    void (*write)(uint64_t *page, const uint64_t *words, uint64_t key);
};

/* Sanitizers would take longer over the loops than the test may last. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* NOLINTBEGIN(bugprone-macro-parentheses): attributes cannot stand in parentheses */
#define DEFINE_PAGE_LOOPS(name, attributes, width) \
    attributes UNSANITIZED static bool name##_differs(const uint64_t *page, const uint64_t *words, uint64_t key) \
    { \
        hwf_words##width difference = {0}; \
        uint64_t any = 0; \
\
        for (size_t i = 0; i < PAGE_WORDS; i += 2 * (width)) { \
            const hwf_words##width *actual = (const void *)(page + i), *expected = (const void *)(words + i); \
\
            __builtin_prefetch(page + i + PREFETCH_WORDS); \
            difference |= (actual[0] ^ expected[0] ^ key) | (actual[1] ^ expected[1] ^ key); \
        } \
        for (size_t i = 0; i < (width); i++) \
            any |= difference[i]; \
        HWF_LEAVE_VECTORS(width); \
        return any != 0; \
    } \
    attributes UNSANITIZED static void name##_write(uint64_t *page, const uint64_t *words, uint64_t key) \
    { \
        for (size_t i = 0; i < PAGE_WORDS; i += (width)) \
            *(hwf_words##width *)(page + i) = *(const hwf_words##width *)(words + i) ^ key; \
        HWF_LEAVE_VECTORS(width); \
        __asm__ volatile("" : : : "memory"); \
    } \
    static const struct page_loops name = {.differs = name##_differs, .write = name##_write};
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_PAGE_LOOPS(narrow, , 2)
#if defined(__x86_64__)
DEFINE_PAGE_LOOPS(wide, __attribute__((target("avx2"))), 4)
#define BEST_LOOPS (__builtin_cpu_supports("avx2") ? &wide : &narrow)
#else
#define BEST_LOOPS (&narrow)
#endif

/* A pattern, from page to page. */
struct cursor {
    _Alignas(64) uint64_t words[PAGE_WORDS];
    struct hwf_random keys;
    uint64_t inversion;
    uint64_t key;
    const struct hwf_pattern *pattern;
};

static void open_cursor(struct cursor *cursor, const struct hwf_pattern *pattern)
{
    /* Volatile, or the compiler might make two cursors of one pattern in one go. */
    struct hwf_random random = hwf_random_new(*(const volatile uint64_t *)&pattern->seed,
                                              (uint64_t)pattern->block << 32 | pattern->number / 2);

    for (size_t i = 0; i < PAGE_WORDS; i++)
        cursor->words[i] = hwf_random_next(&random);
    cursor->keys = random;
    cursor->inversion = pattern->number % 2 ? UINT64_MAX : 0;
    cursor->pattern = pattern;
}

static void next_page(struct cursor *cursor)
{
    cursor->key = hwf_random_next(&cursor->keys) ^ cursor->inversion;
}

/*
 * A second look, without vectors and with the pattern made anew. The page comes from the cache this time, which holds
 * what the memory delivered: where it is right now, the core compared wrongly. Returns how many words are WRONG.
 */
static size_t mend(uint64_t *page, size_t index, const struct hwf_pattern *pattern, const atomic_int *dropped,
                   struct hwf_wrong_values *wrong)
{
    struct cursor cursor;
    size_t count = 0;

    open_cursor(&cursor, pattern);
    for (size_t i = 0; i <= index; i++)
        next_page(&cursor);
    for (size_t i = 0; i < PAGE_WORDS; i++) {
        struct hwf_wrong_value word = {
            .address = &page[i], .expected = cursor.words[i] ^ cursor.key, .actual = ((volatile uint64_t *)page)[i]};

        if (word.actual == word.expected)
            continue;
        /* The kernel interrupts this CPU before it takes a page away, so the flag cannot be seen too late. */
        if (*dropped)
            break;
        hwf_wrong_values_add(wrong, word);
        page[i] = word.expected;
        count++;
    }
    return count;
}

static void check_page(uint64_t *page, size_t index, struct cursor *cursor, const atomic_int *dropped,
                       struct hwf_wrong_values *wrong, struct hwf_wrong_values *slips)
{
    next_page(cursor);
    if (BEST_LOOPS->differs(page, cursor->words, cursor->key) &&
        mend(page, index, cursor->pattern, dropped, wrong) == 0 && !*dropped)
        hwf_wrong_values_add(slips, (struct hwf_wrong_value){.address = page});
}

bool hwf_pattern_apply(void *block, const struct hwf_pattern *checked, const struct hwf_pattern *written,
                       const atomic_int *dropped, struct hwf_pattern_errors *errors)
{
    /* What is written is read back against a copy of its own, or a slip in making it would pass for bad memory. */
    struct cursor old, new, again;
    struct hwf_wrong_values slips = {0};
    uint64_t *page = block;

    if (checked)
        open_cursor(&old, checked);
    if (written) {
        open_cursor(&new, written);
        open_cursor(&again, written);
    }
    for (size_t i = 0; i < HWF_BLOCK_BYTES / sizeof old.words && !*dropped; i++, page += PAGE_WORDS) {
        if (checked)
            check_page(page, i, &old, dropped, &errors->in_memory, &slips);
        if (!written)
            continue;
        next_page(&new);
        BEST_LOOPS->write(page, new.words, new.key);
        check_page(page, i, &again, dropped, &slips, &slips);
    }
    /* One slip in making a pattern spoils every page. */
    if (slips.count > 0)
        hwf_wrong_values_add(&errors->in_core, slips.first);
    return !*dropped;
}
