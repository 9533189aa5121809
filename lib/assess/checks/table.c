/* Every code with its remedy, and every check. */
#include "assess/checks/check.h"

#define OR_ACCEPT " If it is meant to be so, run 'hwfacts baseline accept'."

const struct hwf_code_row hwf_codes[HWF_CODES] = {
    [HWF_CPUS_MISSING] = {"cpus_missing",
                          "Look for machine checks in the kernel's log, and at the firmware's core and SMT settings; "
                          "'chcpu -e' brings CPUs online." OR_ACCEPT},
    [HWF_MEMORY_SHRUNK] = {"memory_shrunk", "Look for a disabled memory module in the BMC's event log, and reseat or "
                                            "replace it." OR_ACCEPT},
    [HWF_GPU_MISSING] = {"gpu_missing", "Read the kernel's log, and power the node off and on. If the GPU stays away, "
                                        "check its power cables, and reseat or replace it." OR_ACCEPT},
    [HWF_DEVICE_MISSING] = {"device_missing", "Read the kernel's log, and reseat or replace the part." OR_ACCEPT},
    [HWF_PCIE_LINK_DEGRADED] = {"pcie_link_degraded", "Reseat the card and its riser or cable, and check the slot's "
                                                      "settings in the firmware." OR_ACCEPT},
    [HWF_INFINIBAND_PORT_DEGRADED] = {"infiniband_port_degraded",
                                      "Check the cable, the switch port, the driver and the subnet manager; "
                                      "'ibstat' shows the port." OR_ACCEPT},
    [HWF_NETWORK_PORT_DEGRADED] = {"network_port_degraded",
                                   "Check the cable and the switch port; 'ethtool' shows the port." OR_ACCEPT},
    [HWF_GPU_LINK_DEGRADED] = {"gpu_link_degraded", "Check the fabric manager, if there is one, and reset the GPUs. If "
                                                    "the link stays down, reseat the GPU or its bridge." OR_ACCEPT},
    [HWF_ECC_UNCORRECTED] = {"ecc_uncorrected", "Reset the GPU or reboot the node, which clears the count. If errors "
                                                "come back, replace the part."},
    [HWF_ECC_DISABLED] = {"ecc_disabled", "Turn ECC on with the vendor's tool, and reset the GPU." OR_ACCEPT},
    [HWF_ROW_REMAP_FAILED] = {"row_remap_failed", "Run the vendor's diagnostics, and replace the GPU."},
    [HWF_GPU_RESET_NEEDED] = {"gpu_reset_needed", "Reset the GPU, or reboot, once its jobs have ended."},
    [HWF_THROTTLED] = {"throttled", "Check the fans or the coolant, the inlet temperature and the power supplies."},
    [HWF_WRONG_RESULT] = {"wrong_result",
                          "Distrust recent results from this node. Run the vendor's diagnostics, repair "
                          "the part, and run 'hwfacts calibrate'."},
    [HWF_SLOW] = {"slow", "Check the cooling, power limits, the frequency governor and the firmware's settings, then "
                          "run 'hwfacts calibrate'." OR_ACCEPT},
    [HWF_SETTING_CHANGED] = {"setting_changed", "Set it back in the firmware or the kernel." OR_ACCEPT},
    [HWF_HARDWARE_ERROR] = {"hardware_error", "See the errors with 'hwfacts events', and follow their remedy."},
    [HWF_LINK_FLAPPING] = {"link_flapping", "Reseat or replace the cable, and check the switch port."},
    [HWF_ERROR_RATE] = {"error_rate", "See the errors with 'hwfacts events', and reseat or replace the part."},
    [HWF_MEASUREMENTS_STALE] = {"measurements_stale", "See in 'hwfacts show calibration' what it waits for, or run "
                                                      "'hwfacts calibrate' between two jobs."},
    [HWF_REFERENCE_MISMATCH] = {"reference_mismatch",
                                "Check that the right parts were delivered, and that the reference is of this model."},
    [HWF_PROBE_FAILED] = {"probe_failed", "Try the vendor's own tool, and read the kernel's log. After an upgrade of "
                                          "the driver, reboot."},
    [HWF_PROBE_PENDING] = {"probe_pending", "Wait a moment. If it stays, look for a file named 'inhibit' in the state "
                                            "or the runtime directory."},
    [HWF_BASELINE_UNREADABLE] = {"baseline_unreadable",
                                 "Restore the file, or the release that wrote it. Or check the node and run 'hwfacts "
                                 "baseline accept', which keeps the old file beside the new."},
    [HWF_BASELINE_FOREIGN] = {"baseline_foreign", "Check the node and run 'hwfacts baseline accept'. Leave the state "
                                                  "directory out of images."},
    [HWF_REFERENCE_UNREADABLE] = {"reference_unreadable",
                                  "Make the file with 'hwfacts baseline export' on a good node, and let all read it."},
    [HWF_SOURCE_TIMEOUT] = {"source_timeout",
                            "Check the device or the file system that the file belongs to, and read the kernel's log."},
};

static const struct check {
    hwf_check *run;
    bool compares; /* runs once with the baseline and once with the reference */
} checks[] = {
    {hwf_compare_cpus, .compares = true},
    {hwf_compare_memory, .compares = true},
    {hwf_compare_gpus, .compares = true},
    {hwf_compare_cards, .compares = true},
    {hwf_compare_pim, .compares = true},
    {hwf_compare_speed, .compares = true},
    {hwf_check_cpu_heat},
    {hwf_check_host_ecc},
    {hwf_check_gpus},
    {hwf_check_link_ends},
    {hwf_check_like_parts},
    {hwf_check_answers},
    {hwf_check_age},
    {hwf_check_probes},
    {hwf_check_reference},
};

static void compare_with(struct hwf_assessment *assessment, const struct check *check,
                         const struct hwf_baseline *expected, const char *origin)
{
    assessment->expected = expected;
    assessment->origin = origin;
    if (expected)
        check->run(assessment);
    assessment->expected = NULL;
    assessment->origin = NULL;
}

void hwf_run_checks(struct hwf_assessment *assessment)
{
    for (const struct check *check = checks; check < checks + HWF_COUNT(checks); check++) {
        if (check->compares) {
            compare_with(assessment, check, assessment->baseline, "the baseline");
            compare_with(assessment, check, assessment->reference, "the reference");
        } else {
            check->run(assessment);
        }
    }
}
