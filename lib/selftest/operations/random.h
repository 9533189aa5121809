/* Random bits and hashes by additions, rotations and XOR alone, so that a bad multiplier spoils only its own test. */
#pragma once

#include <stdint.h>

/* One-to-one in each argument, so that no wrong bit is lost. For words, and for vectors of them. */
#define HWF_FOLD(sum, value) (((sum) ^ ((sum) >> 7)) + (value))

static inline uint64_t hwf_rotate(uint64_t value, unsigned bits)
{
    return value << (bits & 63) | value >> (-bits & 63);
}

/* Blackman's and Vigna's xoroshiro128++. */
struct hwf_random {
    uint64_t a;
    uint64_t b;
};

static inline uint64_t hwf_random_next(struct hwf_random *random)
{
    uint64_t a = random->a, b = random->a ^ random->b, value = hwf_rotate(a + random->b, 17) + a;

    random->a = hwf_rotate(a, 49) ^ b ^ b << 21;
    random->b = hwf_rotate(b, 28);
    return value;
}

/* Seeds and streams may be small, consecutive numbers: the additions make their sequences unrelated. */
static inline struct hwf_random hwf_random_new(uint64_t seed, uint64_t stream)
{
    struct hwf_random random = {.a = seed ^ UINT64_C(0x6a09e667f3bcc908), .b = stream ^ UINT64_C(0xbb67ae8584caa73b)};

    for (int i = 0; i < 8; i++) {
        random.a = (hwf_rotate(random.a, 56) + random.b) ^ (uint64_t)i;
        random.b = hwf_rotate(random.b, 3 + 8 * i) ^ random.a;
    }
    return random;
}

static inline uint64_t hwf_random_of(uint64_t seed, uint64_t stream)
{
    struct hwf_random random = hwf_random_new(seed, stream);

    return hwf_random_next(&random);
}
