/* cmocka, and what the tests of every folder share. */
#pragma once

/* cmocka.h wants these before it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/source.h"
#include "model/facts.h"

/* A new empty directory. Declare it with SCRATCH, which removes it and all in it. */
char *scratch_new(void);
void scratch_remove(char **directory);
#define SCRATCH __attribute__((cleanup(scratch_remove)))

/* Writes CONTENT to the file that FORMAT names below DIRECTORY, and makes the folders on the way. */
HWF_PRINTF(3, 4) void scratch_write(const char *directory, const char *content, const char *format, ...);
/* The same for a symbolic link. */
HWF_PRINTF(3, 4) void scratch_link(const char *directory, const char *target, const char *format, ...);

/* Parses JSON in which single quotes stand for double ones. */
HWF_PRINTF(1, 2) json_t *json_literal(const char *format, ...);
/* Facts from such JSON, in the shape of /facts. */
HWF_PRINTF(1, 2) struct hwf_facts facts_literal(const char *format, ...);

/* A loop with sources. Their timeout is so long that only a real hang reaches it, unless a test shortens it. */
struct loop {
    sd_event *event;
    struct hwf_sources *sources;
    int64_t timeout_usec;
};
void loop_open(struct loop *loop, void (*changed)(void *userdata), void *userdata);
void loop_close(struct loop *loop);

/* Runs it until no source is busy. */
void loop_wait(struct loop *loop);

/* The next number of a seeded sequence, for property tests. */
uint64_t random_next(uint64_t *seed);

#define assert_contains(text, part) \
    do { \
        const char *text_ = (text), *part_ = (part); \
        if (!text_ || !strstr(text_, part_)) \
            fail_msg("\"%s\" lacks \"%s\"", text_ ? text_ : "(null)", part_); \
    } while (0)
