#include "model/fleet.h"

HWF_DEFINE_RECORD(hwf_fleet_firmware, "FleetFirmware") = {
    HWF_FIELD(hwf_fleet_firmware, class, "The class."),
    HWF_FIELD(hwf_fleet_firmware, firmware, "bios, microcode, gpu_driver, or from Prometheus card:MODEL."),
    HWF_FIELD(hwf_fleet_firmware, version, "A version in use."),
    HWF_FIELD(hwf_fleet_firmware, nodes, "How many nodes of the class have it."),
    HWF_FIELD(hwf_fleet_firmware, hosts, "Their host list, unless it is the most common version."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_class, "FleetClass") = {
    HWF_FIELD(hwf_fleet_class, class, "Its name."),
    HWF_FIELD(hwf_fleet_class, nodes, "How many nodes it has."),
    HWF_FIELD(hwf_fleet_class, hosts, "Their host list."),
    HWF_FIELD(hwf_fleet_class, compared_with, "The larger class that it nearly is, with which it is compared."),
    HWF_FIELD(hwf_fleet_class, uncompared, "Whether its nodes are too few to tell which is the odd one."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_node, "FleetNode") = {
    HWF_FIELD(hwf_fleet_node, instance, "The node, as in the list of nodes."),
    HWF_FIELD(hwf_fleet_node, class, "Its class."),
    {0},
};

HWF_DEFINE_RECORD(hwf_outlier, "Outlier") = {
    HWF_FIELD(hwf_outlier, instance, "The node, as in the list of nodes."),
    HWF_FIELD(hwf_outlier, class, "Its class."),
    HWF_FIELD(hwf_outlier, part, "node, numa:N, gpu:ADDRESS or pci:ADDRESS."),
    HWF_FIELD(hwf_outlier, aspect, "For a speed: compute, memory, latency or link. For an amount: what is counted."),
    HWF_FIELD(hwf_outlier, kind, "speed or amount."),
    HWF_FIELD(hwf_outlier, ratio, "To the median of its class."),
    HWF_FIELD(hwf_outlier, benchmark, "For a speed: the figure that fell most."),
    HWF_FIELD(hwf_outlier, actual, "That figure, or the amount."),
    HWF_FIELD(hwf_outlier, expected, "Its median in the class."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_finding, "FleetFinding") = {
    HWF_FIELD(hwf_fleet_finding, instance, "The node, as in the list of nodes."),
    HWF_FIELD(hwf_fleet_finding, class, "Its class."),
    HWF_FIELD(hwf_fleet_finding, code, "What kind of fault it is."),
    HWF_FIELD(hwf_fleet_finding, severity, "warning, critical or unknown."),
    HWF_FIELD(hwf_fleet_finding, subject, "The part."),
    {0},
};

const char *const hwf_node_status_names[] = {"unknown", "ok", "warning", "critical", "unreachable", NULL};

HWF_DEFINE_RECORD(hwf_fleet_problem, "FleetProblem") = {
    HWF_FIELD(hwf_fleet_problem, code,
              "A finding's, or unreachable, never_measured, corrected_errors, slower_than_class or unlike_class."),
    HWF_ENUM(hwf_fleet_problem, severity, hwf_status_names, "What it makes of the exit status."),
    HWF_FIELD(hwf_fleet_problem, subject, "The part."),
    HWF_FIELD(hwf_fleet_problem, message, "What is wrong."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_figure, "FleetFigure") = {
    HWF_FIELD(hwf_fleet_figure, name, "The benchmark."),
    HWF_FIELD(hwf_fleet_figure, device, "node, or the GPU with the lowest result."),
    HWF_FIELD(hwf_fleet_figure, value, "What was measured."),
    HWF_FIELD(hwf_fleet_figure, unit, "Of the value and the peak."),
    HWF_FIELD(hwf_fleet_figure, peak, "What the part could do in theory."),
    HWF_FIELD(hwf_fleet_figure, class_ratio, "Its speed over the median of its class."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_test, "FleetTest") = {
    HWF_FIELD(hwf_fleet_test, name, "The test."),
    HWF_ENUM(hwf_fleet_test, verdict, hwf_verdict_names, "How it ended."),
    HWF_FIELD(hwf_fleet_test, parts, "On how many parts. Only passes are counted together."),
    HWF_FIELD(hwf_fleet_test, subject, "The part, unless it passed."),
    HWF_FIELD(hwf_fleet_test, message, "What happened, unless it passed."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_member, "FleetMember") = {
    HWF_FIELD(hwf_fleet_member, name, "Its hostname, or as it was asked for where it did not answer."),
    HWF_ENUM(hwf_fleet_member, status, hwf_node_status_names, "What it says of itself, without regard to its class."),
    HWF_FIELD(hwf_fleet_member, instance, "Its name, or its address where two have one name; Prometheus's label."),
    HWF_FIELD(hwf_fleet_member, address, "As it was asked for."),
    HWF_FIELD(hwf_fleet_member, class, "Its class."),
    HWF_FIELD(hwf_fleet_member, measured, "Whether it has a figure of the summary."),
    HWF_FIELD(hwf_fleet_member, description, "Its hardware, in a line."),
    HWF_FIELD(hwf_fleet_member, serial_number, "Where serial numbers are turned on."),
    HWF_RECORDS(hwf_fleet_member, problems, hwf_fleet_problem, "Its findings, and how it falls short of its class."),
    HWF_RECORDS(hwf_fleet_member, advice, hwf_advice, "How it could do better."),
    HWF_RECORDS(hwf_fleet_member, figures, hwf_fleet_figure, "Its main figures."),
    HWF_ENUM(hwf_fleet_member, test_verdict, hwf_verdict_names, "Of its last hwfacts test."),
    HWF_FIELD(hwf_fleet_member, tested_at, "When that began."),
    HWF_FIELD(hwf_fleet_member, test_seconds, "How long it ran."),
    HWF_RECORDS(hwf_fleet_member, tests, hwf_fleet_test, "Its tests; empty where it was never tested."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_group, "FleetGroup") = {
    HWF_FIELD(hwf_fleet_group, hosts, "The host list of the nodes of which the same is said."),
    HWF_FIELD(hwf_fleet_group, nodes, "How many they are."),
    HWF_FIELD(hwf_fleet_group, code, "What is said, in a word."),
    HWF_FIELD(hwf_fleet_group, severity, "ok, warning, critical or unknown; null for advice."),
    HWF_FIELD(hwf_fleet_group, subjects, "The parts, for people."),
    HWF_FIELD(hwf_fleet_group, message, "What is said."),
    {0},
};

HWF_DEFINE_RECORD(hwf_difference_value, "DifferenceValue") = {
    HWF_FIELD(hwf_difference_value, value, "As people read it."),
    HWF_FIELD(hwf_difference_value, hosts, "The host list of the nodes that have it."),
    HWF_FIELD(hwf_difference_value, nodes, "How many they are."),
    {0},
};

HWF_DEFINE_RECORD(hwf_difference, "Difference") = {
    HWF_FIELD(hwf_difference, class, "The class."),
    HWF_FIELD(hwf_difference, topic, "parts, firmware, settings, errors or figures."),
    HWF_FIELD(hwf_difference, name, "What differs."),
    HWF_FIELD(hwf_difference, subjects, "The parts in which it does, as the class's usual node has them."),
    HWF_RECORDS(hwf_difference, values, hwf_difference_value, "The minority first."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet, "Fleet") = {
    HWF_RECORDS(hwf_fleet, classes, hwf_fleet_class, "The largest first."),
    HWF_RECORDS(hwf_fleet, uncompared, hwf_fleet_node, "The nodes whose class is too small to compare them."),
    HWF_RECORDS(hwf_fleet, mixed_firmware, hwf_fleet_firmware, "The versions in use, where a class has several."),
    HWF_RECORDS(hwf_fleet, outliers, hwf_outlier,
                "Parts that are slower than their class, or have less; the worst first."),
    HWF_RECORDS(hwf_fleet, findings, hwf_fleet_finding, "What the nodes report themselves."),
    HWF_FIELD(hwf_fleet, unreachable, "The nodes that did not answer."),
    HWF_FIELD(hwf_fleet, unmeasured, "The nodes that were never measured."),
    HWF_FIELD(hwf_fleet, warnings, "Why Prometheus's answer may lack nodes."),
    HWF_RECORDS(hwf_fleet, summary, hwf_fleet_group, "Every node once, by the worst that is said of it."),
    HWF_RECORDS(hwf_fleet, problems, hwf_fleet_group, "The nodes' problems, equal ones together; the worst first."),
    HWF_RECORDS(hwf_fleet, advice, hwf_fleet_group, "Their advice, in the words of the first node that has it."),
    HWF_RECORDS(hwf_fleet, differences, hwf_difference, "What differs among nodes of one class."),
    HWF_RECORDS(hwf_fleet, nodes, hwf_fleet_member, "Every node, by name."),
    {0},
};
