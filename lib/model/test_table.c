#include "model/test_table.h"

#include "base/macros.h"
#include "base/text.h"

const struct hwf_test_type hwf_test_types[] = {
    [HWF_TEST_VECTOR] = {"vector", HWF_TESTS_CORES, "vector arithmetic in single and double precision, at each width"},
    [HWF_TEST_DIVIDE] = {"divide", HWF_TESTS_CORES, "floating-point division and square root"},
    [HWF_TEST_SCALAR] = {"scalar", HWF_TESTS_CORES, "scalar floating-point arithmetic and conversions"},
    [HWF_TEST_INTEGER] = {"integer", HWF_TESTS_CORES, "integer multiplication, division, shifts and bit counts"},
    [HWF_TEST_VECTOR_INTEGER] = {"vector_integer", HWF_TESTS_CORES, "vector integer arithmetic and shuffles"},
    [HWF_TEST_REGISTERS] = {"registers", HWF_TESTS_CORES, "values that rest in every vector register"},
    [HWF_TEST_CRC] = {"crc", HWF_TESTS_CORES, "CRC instructions"},
    [HWF_TEST_AES] = {"aes", HWF_TESTS_CORES, "AES instructions"},
    [HWF_TEST_SHA] = {"sha", HWF_TESTS_CORES, "SHA instructions"},
    [HWF_TEST_CARRYLESS] = {"carryless", HWF_TESTS_CORES, "carry-less multiplication"},
    [HWF_TEST_COPY] = {"copy", HWF_TESTS_CORES, "copies at odd alignments"},
    [HWF_TEST_ATOMIC] = {"atomic", HWF_TESTS_CORES, "atomic operations, alone and in contention"},
    [HWF_TEST_COHERENCE] = {"coherence", HWF_TESTS_CORES, "cores that write their own bytes of shared cache lines"},
    [HWF_TEST_MEMORY] = {"memory", HWF_TESTS_NUMA_NODES, "patterns in the memory that is free"},
    [HWF_TEST_GPU_MATRIX] = {"gpu_matrix", HWF_TESTS_GPUS, "products of random matrices"},
    [HWF_TEST_GPU_MEMORY] = {"gpu_memory", HWF_TESTS_GPUS, "patterns in the GPU's free memory"},
    {0},
};
_Static_assert(HWF_COUNT(hwf_test_types) == HWF_TESTS + 1, "each test needs a row");

unsigned hwf_tests_of(unsigned targets)
{
    unsigned tests = 0;

    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++)
        if (hwf_test_types[id].targets & targets)
            tests |= 1U << id;
    return tests;
}

unsigned hwf_test_named(const char *name)
{
    for (enum hwf_test_id id = 0; id < HWF_TESTS; id++)
        if (hwf_text_equal(hwf_test_types[id].name, name))
            return 1U << id;
    return 0;
}
