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
    HWF_FIELD(hwf_event, last_time, "When the last of those errors happened."),
    HWF_FIELD(hwf_event, from_counter, "Whether a counter showed the errors, rather than the kernel's log."),
    HWF_FIELD(hwf_event, part, "The part that suffers from it: the subject, or the only part behind that."),
    HWF_FIELD(hwf_event, part_id, "That part's UUID or fingerprint."),
    HWF_FIELD(hwf_event, slot, "That part's slot."),
    HWF_FIELD(hwf_event, id, "Its number in this node's log."),
    HWF_FIELD(hwf_event, boot, "In which boot it happened, counted from the start of the log."),
    HWF_FIELD(hwf_event, runtime_seconds, "How long the node had run by then, over all those boots."),
    HWF_FIELD(hwf_event, last_runtime_seconds, "The same for the last of its errors."),
    HWF_FIELD(hwf_event, reset_runtime_seconds, "The same for a reset of the part that followed it."),
    HWF_FIELD(hwf_event, cleared_at, "When an operator cleared its finding, or accepted a baseline."),
    {0},
};

HWF_DEFINE_RECORD(hwf_events, "Events") = {
    HWF_RECORDS(hwf_events, events, hwf_event, "Oldest first."),
    HWF_FIELD(hwf_events, boot, "The present boot, counted from the start of the log."),
    HWF_FIELD(hwf_events, runtime_seconds, "How long the node has run, over all those boots."),
    HWF_FIELD(hwf_events, kernel_log_readable, "Whether the kernel's log is read; without it, most errors go unseen."),
    HWF_FIELD(hwf_events, kernel_log_detail, "Why it is not read."),
    {0},
};
