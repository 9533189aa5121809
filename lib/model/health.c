#include "model/health.h"

const char *const hwf_status_names[] = {"unknown", "ok", "warning", "critical", NULL};
const char *const hwf_remedy_names[] = {"none",    "restart_job", "reset",     "reboot",
                                        "inspect", "replace",     "configure", NULL};

HWF_DEFINE_RECORD(hwf_finding, "Finding") = {
    HWF_FIELD(hwf_finding, code, "What kind of fault it is."),
    HWF_ENUM(hwf_finding, severity, hwf_status_names,
             "warning, critical, or unknown where hwfacts itself could not tell."),
    HWF_FIELD(hwf_finding, subject,
              "The part: cpus, memory, node, core:N, numa:N, gpu:ADDRESS, pci:ADDRESS, port:NAME and so on."),
    HWF_FIELD(hwf_finding, benchmark, "The benchmark that showed it, where one did."),
    HWF_FIELD(hwf_finding, message, "What is wrong, in words."),
    HWF_FIELD(hwf_finding, expected, "What it should be."),
    HWF_FIELD(hwf_finding, actual, "What it is."),
    HWF_FIELD(hwf_finding, action, "What to do."),
    HWF_ENUM(hwf_finding, remedy, hwf_remedy_names, "The same in one word, for programs."),
    HWF_FIELD(hwf_finding, since, "When it was first seen."),
    HWF_FIELD(hwf_finding, basis, "baseline or reference, where it comes from comparing with one."),
    HWF_FIELD(hwf_finding, part_id, "The UUID or fingerprint of the part, by which it is told from its replacement."),
    HWF_FIELD(hwf_finding, baseline_address, "The PCI address that the part, or a port's card, has in the baseline."),
    HWF_FIELD(hwf_finding, occurrence, "Changes when the fault happens anew."),
    HWF_FIELD(hwf_finding, observed_at,
              "When a library last failed; for slowness, the last sample that a setting explains."),
    HWF_FIELD(hwf_finding, cleared_at, "When an operator cleared it."),
    {0},
};

HWF_DEFINE_RECORD(hwf_advice, "Advice") = {
    HWF_FIELD(hwf_advice, code, "What could be better, such as memory_channels_empty."),
    HWF_FIELD(hwf_advice, subject, "The part, written as in findings."),
    HWF_FIELD(hwf_advice, message, "The cause, and the likely gain."),
    HWF_FIELD(hwf_advice, gain_ratio, "What the figure in question could be, over what it is."),
    {0},
};

HWF_DEFINE_RECORD(hwf_health, "Health") = {
    HWF_ENUM(hwf_health, status, hwf_status_names,
             "The worst severity among the findings: critical, then unknown, then warning."),
    HWF_FIELD(hwf_health, class, "The model of machine: equal for nodes built alike."),
    HWF_RECORDS(hwf_health, findings, hwf_finding, "What is wrong now, the worst first."),
    HWF_RECORDS(hwf_health, silenced, hwf_finding, "Findings that the operator has silenced."),
    HWF_RECORDS(hwf_health, advice, hwf_advice, "Where the node works as it was built, but could do better."),
    HWF_RECORDS(hwf_health, silenced_advice, hwf_advice, "Advice that the operator has silenced."),
    HWF_FIELD(hwf_health, unconfirmed, "Parts whose last result was low, and which are to be measured again."),
    HWF_FIELD(hwf_health, remembered,
              "Each CODE:SUBJECT that has been critical since the state was made; * once a baseline was accepted."),
    HWF_FIELD(hwf_health, booting, "Whether drivers and links still have time to come up."),
    HWF_FIELD(hwf_health, may_resume, "Whether the configuration lets a drained node be resumed automatically."),
    {0},
};
