#include "log_error.h"

#include "events/parts.h"

void log_error(struct hwf_event_log *log, const struct hwf_facts *facts, const char *source, const char *code,
               const char *subject, enum hwf_event_severity severity, enum hwf_remedy remedy)
{
    HWF_CLEANUP(hwf_event_clear)
    struct hwf_event event = {.source = strdup(source),
                              .code = strdup(code),
                              .subject = strdup(subject),
                              .severity = severity,
                              .remedy = remedy,
                              .count = 1,
                              .message = strdup(code)};

    hwf_event_place(&event, &(struct hwf_known_parts){&facts->gpus, &facts->devices}, 1);
    assert_true(hwf_event_log_add(log, &event, 0, 0) >= 0);
}
