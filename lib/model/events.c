#include "model/events.h"

const char *const hwf_event_kind_names[] = {"error", "finding", "change", "boot", "test", NULL};
const char *const hwf_event_severity_names[] = {"info", "warning", "critical", NULL};

HWF_DEFINE_RECORD(hwf_event, "Event") = {
    HWF_FIELD(hwf_event, time, "When it happened; null where a saved log does not say."),
    HWF_ENUM(hwf_event, kind, hwf_event_kind_names, "What sort of event it is."),
    HWF_FIELD(hwf_event, source, "Who reported it, such as xid, aer or edac."),
    HWF_FIELD(hwf_event, code, "Which event of that source it is, such as 79."),
    HWF_FIELD(hwf_event, subject, "The part, as in findings."),
    HWF_ENUM(hwf_event, severity, hwf_event_severity_names, "critical means that the node should be drained."),
    HWF_ENUM(hwf_event, remedy, hwf_remedy_names, "What ends the fault."),
    HWF_FIELD(hwf_event, count, "How many errors it stands for."),
    HWF_FIELD(hwf_event, message, "What happened, in words."),
    {0},
};

HWF_DEFINE_RECORD(hwf_events, "Events") = {
    HWF_RECORDS(hwf_events, events, hwf_event, "Oldest first."),
    {0},
};
