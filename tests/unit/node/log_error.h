#pragma once

#include "events/log.h"
#include "support/testing.h"

/* Adds one error to LOG, placed among the parts of FACTS. */
void log_error(struct hwf_event_log *log, const struct hwf_facts *facts, const char *source, const char *code,
               const char *subject, enum hwf_event_severity severity, enum hwf_remedy remedy);
