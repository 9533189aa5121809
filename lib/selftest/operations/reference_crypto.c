/* CRC, AES, SHA and carry-less products from their definitions. Only little-endian CPUs have such operations. */
#include <pthread.h>
#include <string.h>

#include "selftest/operations/reference.h"

#define AES_BYTES 16

static uint32_t crc(uint32_t polynomial, uint32_t sum, uint64_t data)
{
    for (int i = 0; i < 64; i++, data >>= 1)
        sum = sum >> 1 ^ ((sum ^ data) & 1 ? polynomial : 0);
    return sum;
}

HWF_DEFINE_REFERENCE(crc32, crc(0xedb88320, x, y))
HWF_DEFINE_REFERENCE(crc32c, crc(0x82f63b78, x, y))

void hwf_reference_carryless(struct hwf_execution *lanes)
{
    memset(lanes->result, 0, sizeof lanes->result);
    for (unsigned word = 0; word < lanes->words; word++) {
        uint64_t low = 0, high = 0;

        for (int bit = 63; bit >= 0; bit--) {
            high = high << 1 | low >> 63;
            low = low << 1 ^ (lanes->x[word] & -(lanes->y[word] >> bit & 1));
        }
        lanes->result[word & ~1U] += low;
        lanes->result[word | 1] += high;
    }
}

/* For encryption and for decryption: the S-box, and each byte times each factor of MixColumns. */
static struct {
    uint8_t box[256];
    uint8_t times[4][256];
} aes_tables[2];

static uint8_t field_product(unsigned a, unsigned b)
{
    unsigned product = 0;

    for (; b; b >>= 1, a = a << 1 ^ (a & 0x80 ? 0x11b : 0))
        product ^= b & 1 ? a : 0;
    return product;
}

static void make_aes_tables(void)
{
    static const uint8_t factors[2][4] = {{2, 3, 1, 1}, {14, 11, 13, 9}};

    /* The powers of 3 are all bytes but 0, and those of 0xf6 are their inverses. */
    for (unsigned i = 0, byte = 0, inverse = 0; i < 256; i++) {
        unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
        uint8_t substitute = spread ^ spread >> 8 ^ 0x63;

        aes_tables[0].box[byte] = substitute;
        aes_tables[1].box[substitute] = byte;
        for (int j = 0; j < 8; j++)
            aes_tables[j / 4].times[j % 4][byte] = field_product(byte, factors[j / 4][j % 4]);
        byte = i == 0 ? 1 : field_product(byte, 3);
        inverse = i == 0 ? 1 : field_product(inverse, 0xf6);
    }
}

static void aes_round(struct hwf_execution *lanes, bool decrypt, bool last)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_aes_tables);
    for (unsigned word = 0; word < lanes->words; word += 2) {
        const uint8_t *x = (uint8_t *)&lanes->x[word], *y = (uint8_t *)&lanes->y[word], *z = (uint8_t *)&lanes->z[word];
        uint8_t state[AES_BYTES], *result = (uint8_t *)&lanes->result[word];

        for (unsigned i = 0; i < AES_BYTES; i++) {
            unsigned from = i * (decrypt ? 13 : 5) % AES_BYTES; /* ShiftRows */
            state[i] = aes_tables[decrypt].box[x[from] ^ z[from]];
        }
        for (unsigned i = 0; i < AES_BYTES; i++) {
            result[i] = y[i] ^ (last ? state[i] : 0);
            for (unsigned j = 0; !last && j < 4; j++)
                result[i] ^= aes_tables[decrypt].times[j][state[i / 4 * 4 + (i + j) % 4]];
        }
    }
}

void hwf_reference_aes_encrypt(struct hwf_execution *lanes)
{
    aes_round(lanes, false, false);
}

void hwf_reference_aes_encrypt_last(struct hwf_execution *lanes)
{
    aes_round(lanes, false, true);
}

void hwf_reference_aes_decrypt(struct hwf_execution *lanes)
{
    aes_round(lanes, true, false);
}

void hwf_reference_aes_decrypt_last(struct hwf_execution *lanes)
{
    aes_round(lanes, true, true);
}

static uint32_t element(const uint64_t *vector, int index)
{
    return vector[index / 2] >> index % 2 * 32;
}

static void set_result(struct hwf_execution *lanes, uint32_t first, uint32_t second, uint32_t third, uint32_t fourth)
{
    lanes->result[0] = (uint64_t)second << 32 | first;
    lanes->result[1] = (uint64_t)fourth << 32 | third;
}

static uint32_t right(uint32_t value, int bits)
{
    return value >> bits | value << (32 - bits);
}

/* The working variables of FIPS 180. SHA-1 has the first five. */
struct sha {
    uint32_t a, b, c, d, e, f, g, h;
};

/* One of the first twenty. INPUT is the message's word plus the constant. */
static struct sha sha1_round(struct sha s, uint32_t input)
{
    uint32_t a = right(s.a, 27) + ((s.b & s.c) ^ (~s.b & s.d)) + s.e + input;

    return (struct sha){.a = a, .b = s.a, .c = right(s.b, 2), .d = s.c, .e = s.d};
}

static struct sha sha256_round(struct sha s, uint32_t input)
{
    uint32_t t1 = s.h + (right(s.e, 6) ^ right(s.e, 11) ^ right(s.e, 25)) + ((s.e & s.f) ^ (~s.e & s.g)) + input;
    uint32_t t2 = (right(s.a, 2) ^ right(s.a, 13) ^ right(s.a, 22)) + ((s.a & s.b) ^ (s.a & s.c) ^ (s.b & s.c));

    return (struct sha){.a = t1 + t2, .b = s.a, .c = s.b, .d = s.c, .e = s.d + t1, .f = s.e, .g = s.f, .h = s.g};
}

void hwf_reference_sha1rnds4(struct hwf_execution *lanes)
{
    const uint64_t *x = lanes->x;
    struct sha s = {.a = element(x, 3), .b = element(x, 2), .c = element(x, 1), .d = element(x, 0)};

    for (int i = 3; i >= 0; i--)
        s = sha1_round(s, element(lanes->y, i) + 0x5a827999);
    set_result(lanes, s.d, s.c, s.b, s.a);
}

void hwf_reference_sha1c(struct hwf_execution *lanes)
{
    const uint64_t *x = lanes->x;
    struct sha s = {
        .a = element(x, 0), .b = element(x, 1), .c = element(x, 2), .d = element(x, 3), .e = element(lanes->y, 0)};

    for (int i = 0; i < 4; i++)
        s = sha1_round(s, element(lanes->z, i));
    set_result(lanes, s.a, s.b, s.c, s.d);
}

void hwf_reference_sha256rnds2(struct hwf_execution *lanes)
{
    const uint64_t *x = lanes->x, *y = lanes->y;
    struct sha s = {.a = element(y, 3),
                    .b = element(y, 2),
                    .c = element(x, 3),
                    .d = element(x, 2),
                    .e = element(y, 1),
                    .f = element(y, 0),
                    .g = element(x, 1),
                    .h = element(x, 0)};

    s = sha256_round(sha256_round(s, element(lanes->z, 0)), element(lanes->z, 1));
    set_result(lanes, s.f, s.e, s.b, s.a);
}

static struct sha four_sha256_rounds(const uint64_t *abcd, const uint64_t *efgh, const uint64_t *inputs)
{
    struct sha s = {.a = element(abcd, 0),
                    .b = element(abcd, 1),
                    .c = element(abcd, 2),
                    .d = element(abcd, 3),
                    .e = element(efgh, 0),
                    .f = element(efgh, 1),
                    .g = element(efgh, 2),
                    .h = element(efgh, 3)};

    for (int i = 0; i < 4; i++)
        s = sha256_round(s, element(inputs, i));
    return s;
}

void hwf_reference_sha256h(struct hwf_execution *lanes)
{
    struct sha s = four_sha256_rounds(lanes->x, lanes->y, lanes->z);

    set_result(lanes, s.a, s.b, s.c, s.d);
}

void hwf_reference_sha256h2(struct hwf_execution *lanes)
{
    struct sha s = four_sha256_rounds(lanes->y, lanes->x, lanes->z);

    set_result(lanes, s.e, s.f, s.g, s.h);
}

void hwf_reference_sha256msg1(struct hwf_execution *lanes)
{
    uint32_t w[4];

    for (int i = 0; i < 4; i++) {
        uint32_t next = i < 3 ? element(lanes->x, i + 1) : element(lanes->y, 0);
        w[i] = element(lanes->x, i) + (right(next, 7) ^ right(next, 18) ^ next >> 3);
    }
    set_result(lanes, w[0], w[1], w[2], w[3]);
}

void hwf_reference_sha256msg2(struct hwf_execution *lanes)
{
    uint32_t w[6] = {element(lanes->y, 2), element(lanes->y, 3)};

    for (int i = 0; i < 4; i++)
        w[i + 2] = element(lanes->x, i) + (right(w[i], 17) ^ right(w[i], 19) ^ w[i] >> 10);
    set_result(lanes, w[2], w[3], w[4], w[5]);
}
