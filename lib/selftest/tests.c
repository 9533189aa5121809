#include "selftest/tests.h"

const struct hwf_selftest hwf_selftests[HWF_SELFTESTS] = {
    [HWF_SELFTEST_VECTOR] = {"vector", "vector arithmetic in single and double precision, at each width"},
    [HWF_SELFTEST_DIVIDE] = {"divide", "floating-point division and square root"},
    [HWF_SELFTEST_SCALAR] = {"scalar", "scalar floating-point arithmetic and conversions"},
    [HWF_SELFTEST_INTEGER] = {"integer", "integer multiplication, division, shifts and bit counts"},
    [HWF_SELFTEST_VECTOR_INTEGER] = {"vector_integer", "vector integer arithmetic and shuffles"},
    [HWF_SELFTEST_CRC] = {"crc", "CRC instructions"},
    [HWF_SELFTEST_AES] = {"aes", "AES instructions"},
    [HWF_SELFTEST_SHA] = {"sha", "SHA instructions"},
    [HWF_SELFTEST_CARRYLESS] = {"carryless", "carry-less multiplication"},
    [HWF_SELFTEST_COPY] = {"copy", "copies at odd alignments"},
    [HWF_SELFTEST_ATOMIC] = {"atomic", "atomic operations, alone and in contention"},
    [HWF_SELFTEST_COHERENCE] = {"coherence", "cores that write their own bytes of shared cache lines"},
    [HWF_SELFTEST_MEMORY] = {"memory", "patterns in the memory that is free"},
};

unsigned hwf_selftests_available(void)
{
    return HWF_SELFTESTS_ALL;
}
