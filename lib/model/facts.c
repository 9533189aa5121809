#include "model/facts.h"

HWF_DEFINE_RECORD(hwf_facts, "Facts") = {
    HWF_RECORD(hwf_facts, topology, hwf_topology, "CPUs and memory."),
    HWF_RECORD(hwf_facts, gpus, hwf_gpus, "GPUs, and the vendor libraries that describe them."),
    HWF_RECORD(hwf_facts, opencl, hwf_opencl, "OpenCL platforms and devices."),
    HWF_RECORD(hwf_facts, pim, hwf_pim, "UPMEM processing-in-memory modules."),
    HWF_RECORD(hwf_facts, devices, hwf_devices, "Cards, memory modules and firmware."),
    HWF_RECORD(hwf_facts, calibration, hwf_calibration, "What was measured."),
    HWF_RECORD(hwf_facts, health, hwf_health, "Whether the machine is still what it was."),
    HWF_RECORD(hwf_facts, test, hwf_test, "Whether it computes rightly."),
    HWF_RECORD(hwf_facts, event_totals, hwf_events, "Events summed up for the metrics. It is no section."),
    {0},
};
