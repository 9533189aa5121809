/*
 * Compares every operation of the node's tests that this CPU can run with its reference, and prints the tests that
 * there are operations for. It needs the C library alone, so that it can be built for any architecture.
 */
#include <stdio.h>
#include <stdlib.h>

#include "selftest/operations/operation.h"

int main(int argc, char **argv)
{
    static union hwf_scratch scratch;
    uint64_t seeds = argc > 1 ? strtoull(argv[1], NULL, 10) : 48;
    unsigned failures = 0, operations = 0;

    for (const struct hwf_test_operation *operation = NULL; (operation = hwf_operation_next(operation)); operations++) {
        for (uint64_t seed = 0; seed < seeds; seed++) {
            struct hwf_round round = {.operation = operation, .seed = seed, .rows = seed == 0 ? 3 : 1};

            if (hwf_round_run(round, &scratch) == hwf_round_reference(round, &scratch))
                continue;
            fprintf(stderr, "%s differs from its reference for seed %u\n", operation->name, (unsigned)seed);
            failures++;
            break;
        }
    }
    printf("%u\n", operations);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
