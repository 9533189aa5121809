/* The sections of the page. One with nothing to show writes nothing. */
#pragma once

#include "base/units.h"
#include "render/cpu_text.h"
#include "render/page/html.h"
#include "render/page/page.h"

typedef void hwf_page_part(struct hwf_buffer *out, const struct hwf_page_input *input);

hwf_page_part hwf_page_findings, hwf_page_advice, hwf_page_summary, hwf_page_accelerators, hwf_page_map,
    hwf_page_events, hwf_page_test, hwf_page_roofline, hwf_page_caches, hwf_page_numa, hwf_page_history;

/* The value of a usable result with neither peer nor kind. */
struct hwf_number hwf_page_value(const struct hwf_facts *facts, const char *benchmark, const char *device);

/* "s", unless COUNT is 1. */
const char *hwf_page_plural(int64_t count);
/* Writes PREFIX and a list like "0-3,8"; nothing where there are no CPUS. */
void hwf_page_cpus(struct hwf_buffer *out, const char *prefix, hwloc_const_bitmap_t cpus);
/* Writes each of NOTES as a line of small print. */
void hwf_page_notes(struct hwf_buffer *out, const struct hwf_strings *notes);
