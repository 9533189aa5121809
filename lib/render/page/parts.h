/* The parts of the page, one file each. A part with nothing to show writes nothing. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "model/facts.h"
#include "render/page/html.h"

/* "2026-01-31 12:00 UTC" */
struct hwf_short_text hwf_page_time(struct hwf_time time);
/* The value of a usable result with neither peer nor kind. */
struct hwf_number hwf_page_value(const struct hwf_facts *facts, const char *benchmark, const char *device);

typedef void hwf_page_part(struct hwf_buffer *out, const struct hwf_facts *facts);

hwf_page_part hwf_page_map, hwf_page_roofline, hwf_page_caches, hwf_page_numa, hwf_page_history;
