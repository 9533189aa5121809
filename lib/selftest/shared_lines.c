#include "selftest/shared_lines.h"

#include <stdbool.h>

#define CONTENDING_PASSES 8
/* A message is a number that only rises, above so many bits that follow from it. */
#define CHECK_BITS 20

void hwf_sharer_init(struct hwf_sharer *sharer, struct hwf_shared_lines *lines, unsigned index, unsigned count)
{
    *sharer = (struct hwf_sharer){.lines = lines, .index = index};
    for (unsigned i = 0, place = index; i < HWF_MAX_SHARERS; i++) {
        sharer->places[i] = place;
        sharer->mask |= UINT64_C(0xff) << 8 * place;
        place = place + count < HWF_MAX_SHARERS ? place + count : index;
    }
}

static void expect(struct hwf_wrong_values *wrong, const void *address, uint64_t expected, uint64_t actual)
{
    if (actual != expected)
        hwf_wrong_values_add(wrong,
                             (struct hwf_wrong_value){.address = address, .expected = expected, .actual = actual});
}

static uint64_t message(uint64_t number)
{
    return number == 0 ? 0 : number << CHECK_BITS | hwf_random_of(number, 0) >> (64 - CHECK_BITS);
}

/* Returns the message at ADDRESS, which is at least OLDEST. */
static uint64_t receive(const _Atomic uint64_t *address, uint64_t oldest, struct hwf_wrong_values *wrong)
{
    uint64_t actual = atomic_load_explicit(address, memory_order_acquire);
    uint64_t expected = actual < oldest ? oldest : message(actual >> CHECK_BITS);

    expect(wrong, (const void *)address, expected, actual);
    return actual == expected ? actual : oldest;
}

static void pass_messages(struct hwf_sharer *sharer, struct hwf_wrong_values *wrong)
{
    struct hwf_shared_lines *lines = sharer->lines;
    uint64_t next = message((sharer->seen[sharer->index] >> CHECK_BITS) + 1);

    atomic_store_explicit(&lines->messages[sharer->index], next, memory_order_relaxed);
    atomic_store_explicit(&lines->announced[sharer->index], next, memory_order_release);
    sharer->seen[sharer->index] = next;
    for (unsigned i = 0; i < HWF_MAX_SHARERS; i++) {
        sharer->seen[i] = receive(&lines->announced[i], sharer->seen[i], wrong);
        receive(&lines->messages[i], sharer->seen[i], wrong);
    }
}

void hwf_sharer_write(struct hwf_sharer *sharer, struct hwf_random *random, struct hwf_wrong_values *wrong)
{
    for (unsigned i = 0; i < HWF_MAX_SHARERS * HWF_SHARED_WORDS; i++) {
        unsigned word = i * 9 % HWF_SHARED_WORDS; /* another line each time */
        unsigned place = sharer->places[i / HWF_SHARED_WORDS];
        _Atomic uint8_t *byte = &sharer->lines->bytes[word][place];
        uint8_t *own = &sharer->bytes[word][place];

        expect(wrong, (void *)byte, *own, atomic_load_explicit(byte, memory_order_relaxed));
        *own = hwf_random_next(random);
        atomic_store_explicit(byte, *own, memory_order_relaxed);
        if (word == 0)
            pass_messages(sharer, wrong);
    }
}

/* Each way turns the bytes that hold BEFORE into AFTER, leaves the rest, and returns the word as it was. */
static uint64_t change_bytes(_Atomic uint64_t *counter, uint64_t before, uint64_t after, unsigned way)
{
    if (way == 0)
        return atomic_fetch_add(counter, after - before);
    if (way == 1)
        return atomic_fetch_xor(counter, after ^ before);

    uint64_t word = atomic_load_explicit(counter, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(counter, &word, word - before + after))
        continue;
    return word;
}

void hwf_sharer_contend(struct hwf_sharer *sharer, struct hwf_random *random, struct hwf_wrong_values *wrong)
{
    for (unsigned i = 0; i < CONTENDING_PASSES * HWF_SHARED_COUNTERS; i++) {
        uint64_t choice = hwf_random_next(random), after = hwf_random_next(random) & sharer->mask;
        unsigned index = choice % HWF_SHARED_COUNTERS;
        _Atomic uint64_t *counter = &sharer->lines->counters[index];
        uint64_t before = sharer->counters[index];

        expect(wrong, (void *)counter, before, change_bytes(counter, before, after, choice >> 62) & sharer->mask);
        sharer->counters[index] = after;
    }
}
