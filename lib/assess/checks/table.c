/* Every code with its remedy, and every check. */
#include "assess/checks/check.h"
#include "assess/checks/settings.h"

const struct hwf_code_row hwf_codes[HWF_CODES] = {
    [HWF_CPUS_MISSING] = {"cpus_missing", HWF_REMEDY_INSPECT,
                          "Look for machine checks in the kernel's log, and at the firmware's core and SMT settings; "
                          "'chcpu -e' brings CPUs online.",
                          .may_be_meant = true},
    [HWF_MEMORY_SHRUNK] = {"memory_shrunk", HWF_REMEDY_INSPECT,
                           "Look for a disabled memory module in the BMC's event log, and reseat or "
                           "replace it.",
                           .may_be_meant = true},
    [HWF_GPU_MISSING] = {"gpu_missing", HWF_REMEDY_REBOOT,
                         "Read the kernel's log, and power the node off and on. If the GPU stays away, "
                         "check its power cables, and reseat or replace it.",
                         .may_be_meant = true},
    [HWF_GPU_UNUSABLE] = {"gpu_unusable", HWF_REMEDY_CONFIGURE,
                          "Check that the driver was built for this kernel and is loaded, that the fabric manager runs "
                          "where there is one, and read the kernel's log.",
                          .belongs = HWF_TO_SLOT, .may_be_meant = true},
    [HWF_DEVICE_UNUSABLE] = {"device_unusable", HWF_REMEDY_INSPECT,
                             "Check that its driver is installed for this kernel, and read the kernel's log.",
                             .belongs = HWF_TO_SLOT, .may_be_meant = true},
    [HWF_LIBRARY_FAILED] = {"library_failed", HWF_REMEDY_REBOOT,
                            "Try the vendor's own tool, and read the kernel's log. After an upgrade of the driver, "
                            "reboot; with NVSwitches, check the fabric manager.",
                            .belongs = HWF_TO_PART},
    [HWF_DEVICE_MISSING] = {"device_missing", HWF_REMEDY_INSPECT,
                            "Read the kernel's log, and reseat or replace the part.", .may_be_meant = true},
    [HWF_PCIE_LINK_DEGRADED] = {"pcie_link_degraded", HWF_REMEDY_INSPECT,
                                "Reseat the card and its riser or cable, and check the slot's "
                                "settings in the firmware.",
                                .belongs = HWF_TO_SLOT, .may_be_meant = true},
    [HWF_INFINIBAND_PORT_DEGRADED] = {"infiniband_port_degraded", HWF_REMEDY_INSPECT,
                                      "Check the cable, the switch port, the driver and the subnet manager; "
                                      "'ibstat' shows the port.",
                                      .may_be_meant = true},
    [HWF_NETWORK_PORT_DEGRADED] = {"network_port_degraded", HWF_REMEDY_INSPECT,
                                   "Check the cable and the switch port; 'ethtool' shows the port.",
                                   .may_be_meant = true},
    [HWF_GPU_LINK_DEGRADED] = {"gpu_link_degraded", HWF_REMEDY_RESET,
                               "Check the fabric manager, if there is one, and reset the GPUs. If "
                               "the link stays down, reseat the GPU or its bridge.",
                               .belongs = HWF_TO_SLOT, .may_be_meant = true},
    [HWF_ECC_UNCORRECTED] =
        {"ecc_uncorrected", HWF_REMEDY_RESET,
         "Reset the GPU or reboot the node, and let it be measured. If errors come back, replace the GPU.",
         .belongs = HWF_TO_PART},
    [HWF_ECC_DISABLED] = {"ecc_disabled", HWF_REMEDY_CONFIGURE,
                          "Turn ECC on with the vendor's tool, and reset the GPU.", .belongs = HWF_TO_PART,
                          .may_be_meant = true},
    [HWF_ROW_REMAP_FAILED] = {"row_remap_failed", HWF_REMEDY_REPLACE,
                              "Run the vendor's diagnostics, and replace the GPU.", .belongs = HWF_TO_PART},
    [HWF_GPU_WORN_OUT] = {"gpu_worn_out", HWF_REMEDY_REPLACE, "Run the vendor's diagnostics, and replace the GPU.",
                          .belongs = HWF_TO_PART},
    [HWF_GPU_RESET_NEEDED] = {"gpu_reset_needed", HWF_REMEDY_RESET,
                              "Reset the GPU, or reboot, once its jobs have ended.", .belongs = HWF_TO_PART},
    [HWF_THROTTLED] = {"throttled", HWF_REMEDY_INSPECT,
                       "Check the fans or the coolant, the inlet temperature and the power supplies.",
                       .belongs = HWF_TO_PART},
    [HWF_TEST_FAILED] = {"test_failed", HWF_REMEDY_INSPECT,
                         "Distrust recent results from this node. Repair the part, and run 'hwfacts test'.",
                         .belongs = HWF_TO_PART},
    [HWF_WRONG_RESULT] = {"wrong_result", HWF_REMEDY_INSPECT,
                          "Distrust recent results from this node. Run the vendor's diagnostics, repair "
                          "the part, and run 'hwfacts test' or 'hwfacts calibrate'.",
                          .belongs = HWF_TO_PART},
    [HWF_PEER_COPY_FAILED] = {"peer_copy_failed", HWF_REMEDY_CONFIGURE,
                              "Boot with iommu=pt or without the IOMMU, and turn ACS off on the PCIe switches above "
                              "the GPUs. Then run 'hwfacts calibrate'.",
                              .belongs = HWF_TO_SLOT},
    [HWF_SLOW] = {"slow", HWF_REMEDY_INSPECT,
                  "Check the cooling, power limits, the frequency governor and the firmware's settings, then "
                  "run 'hwfacts calibrate'.",
                  .belongs = HWF_TO_PART, .may_be_meant = true},
    [HWF_SETTING_CHANGED] = {"setting_changed", HWF_REMEDY_CONFIGURE, "Set it back in the firmware or the kernel.",
                             .may_be_meant = true},
    [HWF_HARDWARE_ERROR] = {"hardware_error", HWF_REMEDY_INSPECT,
                            "See the errors with 'hwfacts events', and follow their remedy."},
    [HWF_LINK_FLAPPING] = {"link_flapping", HWF_REMEDY_INSPECT,
                           "Reseat or replace the cable, and check the switch port."},
    [HWF_ERROR_RATE] = {"error_rate", HWF_REMEDY_INSPECT,
                        "See the errors with 'hwfacts events', and reseat or replace the part."},
    [HWF_MEASUREMENTS_STALE] = {"measurements_stale", HWF_REMEDY_NONE,
                                "See in 'hwfacts show calibration' what it waits for, or run "
                                "'hwfacts calibrate' between two jobs."},
    [HWF_REFERENCE_MISMATCH] = {"reference_mismatch", HWF_REMEDY_CONFIGURE,
                                "Check that the right parts were delivered, and that the reference is of this model."},
    [HWF_PROBE_FAILED] = {"probe_failed", HWF_REMEDY_INSPECT,
                          "Try the vendor's own tool, and read the kernel's log. After an upgrade of "
                          "the driver, reboot."},
    [HWF_PROBE_PENDING] = {"probe_pending", HWF_REMEDY_NONE,
                           "Wait a moment. If it stays, look for a file named 'inhibit' in the state "
                           "or the runtime directory."},
    [HWF_BASELINE_UNREADABLE] = {"baseline_unreadable", HWF_REMEDY_CONFIGURE,
                                 "Restore the file, or the release that wrote it. Or check the node and run 'hwfacts "
                                 "baseline accept', which keeps the old file beside the new."},
    [HWF_BASELINE_FOREIGN] = {"baseline_foreign", HWF_REMEDY_CONFIGURE,
                              "Check the node and run 'hwfacts baseline accept'. Leave the state "
                              "directory out of images."},
    [HWF_REFERENCE_UNREADABLE] = {"reference_unreadable", HWF_REMEDY_CONFIGURE,
                                  "Make the file with 'hwfacts baseline export' on a good node, and let all read it."},
    [HWF_SOURCE_TIMEOUT] = {"source_timeout", HWF_REMEDY_INSPECT,
                            "Check the device or the file system that the file belongs to, and read the kernel's log."},
};

static const struct check {
    hwf_check *run;
    bool compares; /* runs once with the baseline and once with the reference */
} checks[] = {
    {hwf_compare_cpus, .compares = true},
    {hwf_compare_memory, .compares = true},
    {hwf_compare_gpus, .compares = true},
    {hwf_compare_gpu_links, .compares = true},
    {hwf_compare_cards, .compares = true},
    {hwf_compare_pim, .compares = true},
    {hwf_compare_settings, .compares = true},
    {hwf_compare_speed, .compares = true},
    {hwf_check_cpu_heat},
    {hwf_check_host_ecc},
    {hwf_check_gpus},
    {hwf_check_gpu_links},
    {hwf_check_gpu_errors},
    {hwf_check_link_ends},
    {hwf_check_like_ports},
    {hwf_check_like_parts},
    {hwf_keep_unjudged},
    {hwf_check_answers},
    {hwf_check_tests},
    {hwf_check_age},
    {hwf_check_libraries},
    {hwf_check_events}, /* last, since it leaves out what the others report */
};

static void compare_with(struct hwf_assessment *assessment, const struct check *check,
                         const struct hwf_baseline *expected, const struct hwf_pairs *pairs, const char *origin)
{
    assessment->expected = expected;
    assessment->pairs = pairs;
    assessment->origin = origin;
    if (expected)
        check->run(assessment);
    assessment->expected = NULL;
    assessment->pairs = NULL;
    assessment->origin = NULL;
}

void hwf_run_checks(struct hwf_assessment *assessment)
{
    for (const struct check *check = checks; check < checks + HWF_COUNT(checks); check++) {
        if (check->compares) {
            /* The reference first, since its finding would outlast the acceptance that the baseline's advises. */
            compare_with(assessment, check, assessment->reference, &assessment->reference_pairs, "the reference");
            compare_with(assessment, check, assessment->baseline, &assessment->baseline_pairs, "the baseline");
        } else {
            check->run(assessment);
        }
    }
}
