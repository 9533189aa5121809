#include "model/fleet.h"

HWF_DEFINE_RECORD(hwf_fleet_firmware, "FleetFirmware") = {
    HWF_FIELD(hwf_fleet_firmware, class, "The class."),
    HWF_FIELD(hwf_fleet_firmware, firmware, "bios, microcode or gpu_driver."),
    HWF_FIELD(hwf_fleet_firmware, version, "A version in use."),
    HWF_FIELD(hwf_fleet_firmware, nodes, "How many nodes of the class have it."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_class, "FleetClass") = {
    HWF_FIELD(hwf_fleet_class, class, "Its name."),
    HWF_FIELD(hwf_fleet_class, nodes, "How many nodes it has."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_node, "FleetNode") = {
    HWF_FIELD(hwf_fleet_node, instance, "The node, as Prometheus calls it."),
    HWF_FIELD(hwf_fleet_node, class, "Its class."),
    {0},
};

HWF_DEFINE_RECORD(hwf_outlier, "Outlier") = {
    HWF_FIELD(hwf_outlier, instance, "The node, as Prometheus calls it."),
    HWF_FIELD(hwf_outlier, class, "Its class."),
    HWF_FIELD(hwf_outlier, part, "node, numa:N, gpu:ADDRESS or pci:ADDRESS."),
    HWF_FIELD(hwf_outlier, aspect, "For a speed: compute, memory, latency or link. For an amount: what is counted."),
    HWF_FIELD(hwf_outlier, kind, "speed or amount."),
    HWF_FIELD(hwf_outlier, ratio, "To the median of its class."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet_finding, "FleetFinding") = {
    HWF_FIELD(hwf_fleet_finding, instance, "The node, as Prometheus calls it."),
    HWF_FIELD(hwf_fleet_finding, class, "Its class."),
    HWF_FIELD(hwf_fleet_finding, code, "What kind of fault it is."),
    HWF_FIELD(hwf_fleet_finding, severity, "warning, critical or unknown."),
    HWF_FIELD(hwf_fleet_finding, subject, "The part."),
    {0},
};

HWF_DEFINE_RECORD(hwf_fleet, "Fleet") = {
    HWF_RECORDS(hwf_fleet, classes, hwf_fleet_class, "The largest first."),
    HWF_RECORDS(hwf_fleet, uncompared, hwf_fleet_node, "The nodes whose class is too small to compare them."),
    HWF_RECORDS(hwf_fleet, mixed_firmware, hwf_fleet_firmware, "The versions in use, where a class has several."),
    HWF_RECORDS(hwf_fleet, outliers, hwf_outlier,
                "Parts that are slower than their class, or have less; the worst first."),
    HWF_RECORDS(hwf_fleet, findings, hwf_fleet_finding, "What the nodes report themselves."),
    {0},
};
