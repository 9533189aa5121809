/*
 * Compares each operation of the node's tests that this CPU can run with its reference, and prints how many there are.
 * It needs the C library alone, so that it can be built for any architecture.
 */
#include <stdio.h>
#include <stdlib.h>

#include "selftest/operations/operation.h"

#define SEEDS 32

int main(void)
{
    static union hwf_scratch scratch;
    unsigned failures = 0, count = 0;

    for (const struct hwf_test_operation *operation = NULL; (operation = hwf_operation_next(operation)); count++) {
        for (unsigned seed = 0; seed < SEEDS; seed++) {
            struct hwf_round round = {.operation = operation, .seed = seed, .rows = seed == 0 ? 3 : 1};

            if (hwf_round_run(round, &scratch) == hwf_round_reference(round, &scratch))
                continue;
            fprintf(stderr, "%s differs from its reference for seed %u\n", operation->name, seed);
            failures++;
            break;
        }
    }
    printf("%u\n", count);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
