#include "events/counters/table.h"

#include "base/text.h"

#define MINUTE 60
#define HOUR 3600
#define DAY 86400

/* One restart of a switch takes a link down once or twice, and reaches a whole rack. */
#define FLAP \
    .what = "link drops", .kind = HWF_COUNTER_FLAP, .window_seconds = DAY, .warning = 3, .critical = 5, .total = 20
#define RATE(window, limit) .kind = HWF_COUNTER_RATE, .window_seconds = (window), .warning = (limit)

#define INFINIBAND(counter, width) \
    .name = (counter), .place = HWF_AT_RDMA_PORT, .file = "counters/" counter, .source = "infiniband", \
    .code = (counter), .remedy = HWF_REMEDY_INSPECT, .full = (1 << (width)) - 1, .kept_by_card = true
#define ETHERNET(counter) \
    .name = (counter), .place = HWF_AT_INTERFACE, .file = "statistics/" counter, .source = "ethernet", \
    .code = (counter), .remedy = HWF_REMEDY_INSPECT
#define AER(counter, class) \
    .name = (counter), .place = HWF_AT_PCI_FUNCTION, .file = (counter), .source = "aer", .code = (class), \
    .family = (class), .since_boot = true

/* One error for each 10^12 bits, which is all that PCI Express allows a link. */
#define PCIE_BIT_ERRORS RATE(MINUTE, 16), .scales_with_link = true, .remedy = HWF_REMEDY_INSPECT
#define AER_CORRECTED .what = "corrected PCIe errors", PCIE_BIT_ERRORS, .total = 10000
#define AER_NONFATAL .what = "uncorrected PCIe errors", .severity = HWF_EVENT_WARNING, .remedy = HWF_REMEDY_INSPECT
#define AER_FATAL .what = "fatal PCIe errors", .severity = HWF_EVENT_CRITICAL, .remedy = HWF_REMEDY_REBOOT
#define EDAC_CORRECTED \
    .source = "edac", .code = "corrected", .what = "corrected memory errors", RATE(DAY, 200), .total = 10000, \
    .remedy = HWF_REMEDY_REPLACE, .since_boot = true, .family = "edac"
#define EDAC_UNCORRECTED \
    .source = "edac", .code = "uncorrected", .what = "uncorrected memory errors", .severity = HWF_EVENT_CRITICAL, \
    .remedy = HWF_REMEDY_REPLACE, .since_boot = true, .family = "edac uncorrected", .is_uncorrected = true

const struct hwf_counter hwf_counter_table[] = {
    /* Each of these files asks the card's firmware. The limits of the errors are NVSentinel's. */
    {INFINIBAND("link_downed", 8), FLAP, .family = "drops"},
    {INFINIBAND("symbol_error", 16), .what = "symbol errors", RATE(HOUR, 121), .critical = 121},
    {INFINIBAND("local_link_integrity_errors", 4), .what = "link integrity errors", RATE(DAY, 1), .critical = 1},
    {INFINIBAND("excessive_buffer_overrun_errors", 4), .what = "buffer overruns", RATE(DAY, 1), .critical = 1},
    {INFINIBAND("link_error_recovery", 8), .what = "link recoveries", RATE(MINUTE, 6)},
    {INFINIBAND("port_rcv_errors", 16), .what = "damaged packets", RATE(MINUTE, 601)},
    {INFINIBAND("port_xmit_discards", 16), .what = "discarded packets", RATE(MINUTE, 6001)},
    /* Soft-RoCE has no counters/. Time-outs and retries in hw_counters/ are left out: a job that dies causes them. */
    {.name = "hw_counters/link_downed",
     .place = HWF_AT_RDMA_PORT,
     .file = "hw_counters/link_downed",
     .source = "infiniband",
     .code = "link_downed",
     FLAP,
     .remedy = HWF_REMEDY_INSPECT,
     .family = "drops"},
    {.name = "rx_icrc_encapsulated",
     .place = HWF_AT_RDMA_PORT,
     .file = "hw_counters/rx_icrc_encapsulated",
     .source = "infiniband",
     .code = "rx_icrc_encapsulated",
     .what = "damaged RoCE packets",
     RATE(MINUTE, 601),
     .remedy = HWF_REMEDY_INSPECT},

    /* A RoCE port's drops are also those of its interface. */
    {.name = "carrier_changes",
     .place = HWF_AT_INTERFACE,
     .file = "carrier_changes",
     .source = "ethernet",
     .code = "carrier_changes",
     FLAP,
     .remedy = HWF_REMEDY_INSPECT,
     .per_error = 2,
     .family = "drops",
     .is_sum = true},
    {ETHERNET("rx_crc_errors"), .what = "frames with a wrong checksum", RATE(MINUTE, 60), .family = "received"},
    {ETHERNET("rx_errors"), .what = "receive errors", RATE(MINUTE, 601), .family = "received", .is_sum = true},
    {ETHERNET("tx_errors"), .what = "transmit errors", RATE(MINUTE, 601)},

    {AER("aer_dev_correctable", "corrected"), AER_CORRECTED},
    {AER("aer_dev_nonfatal", "nonfatal"), AER_NONFATAL},
    {AER("aer_dev_fatal", "fatal"), AER_FATAL},
    /* An error that makes a device unreachable is counted only here. */
    {AER("aer_rootport_total_err_cor", "corrected"), AER_CORRECTED, .is_sum = true},
    {AER("aer_rootport_total_err_nonfatal", "nonfatal"), AER_NONFATAL, .is_sum = true},
    {AER("aer_rootport_total_err_fatal", "fatal"), AER_FATAL, .is_sum = true},
    {.name = "pcie_replays",
     .place = HWF_AT_GPU,
     .source = "pcie",
     .code = "replays",
     .what = "PCIe replays",
     PCIE_BIT_ERRORS},

    {.name = "dimm_ce_count", .place = HWF_AT_MODULE, EDAC_CORRECTED},
    {.name = "ce_count", .place = HWF_AT_MEMORY_CONTROLLER, EDAC_CORRECTED, .is_sum = true},
    {.name = "dimm_ue_count", .place = HWF_AT_MODULE, EDAC_UNCORRECTED},
    {.name = "ue_count", .place = HWF_AT_MEMORY_CONTROLLER, EDAC_UNCORRECTED, .is_sum = true},
    {.name = "HardwareCorrupted",
     .place = HWF_AT_MEMINFO,
     .source = "memory_failure",
     .code = "poisoned_page",
     .what = "pages taken out of use",
     .severity = HWF_EVENT_WARNING,
     .remedy = HWF_REMEDY_INSPECT,
     .since_boot = true},

    /* The log judges the rate of these, together with those that the driver reports. */
    {.name = "ras/ce",
     .place = HWF_AT_AMD_GPU,
     .source = "amdgpu",
     .code = "corrected",
     .what = "corrected GPU errors"},
    {.name = "ras/ue",
     .place = HWF_AT_AMD_GPU,
     .source = "amdgpu",
     .code = "uncorrected",
     .what = "uncorrected GPU errors",
     .severity = HWF_EVENT_CRITICAL,
     .remedy = HWF_REMEDY_RESET,
     .since_boot = true,
     .is_uncorrected = true},

    {.name = "state",
     .place = HWF_AT_NVME_STATE,
     .source = "nvme",
     .code = "dead",
     .what = "drives that the kernel has given up",
     .severity = HWF_EVENT_CRITICAL,
     .remedy = HWF_REMEDY_REBOOT,
     .since_boot = true},
    {.name = "temp1_alarm",
     .place = HWF_AT_NVME_SENSOR,
     .source = "nvme",
     .code = "temperature",
     .what = "outside its range of temperature",
     .kind = HWF_COUNTER_STATE,
     .severity = HWF_EVENT_WARNING,
     .remedy = HWF_REMEDY_INSPECT},
    {0},
};

const struct hwf_counter *hwf_counter_named(const char *name)
{
    for (const struct hwf_counter *counter = hwf_counter_table; counter->name; counter++)
        if (hwf_text_equal(counter->name, name))
            return counter;
    return NULL;
}

enum hwf_counter_kind hwf_counter_kind_of(const struct hwf_event *event)
{
    if (hwf_text_equal(event->code, HWF_COUNTER_FULL_CODE))
        return HWF_COUNTER_RATE;
    for (const struct hwf_counter *counter = hwf_counter_table; counter->name; counter++)
        if (hwf_text_equal(counter->source, event->source) && hwf_text_equal(counter->code, event->code))
            return counter->kind;
    return HWF_COUNTER_NONE;
}
