/* The page for people. It is a function of its input alone, so that a tab which asks again mostly gets a 304. */
#pragma once

#include "assess/baseline.h"
#include "base/buffer.h"
#include "model/facts.h"

/* All but the facts may be NULL. */
struct hwf_page_input {
    const struct hwf_facts *facts;
    const struct hwf_baseline *baseline; /* these two say where a lost part was */
    const struct hwf_baseline *reference;
    const struct hwf_events *events;
};

/* The value of the page's header Content-Security-Policy. */
extern const char hwf_page_policy[];

/* Appends one HTML page that needs nothing from elsewhere. */
void hwf_render_page(const struct hwf_page_input *input, struct hwf_buffer *out);
