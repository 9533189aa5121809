#include "model/test.h"

#include "base/cleanup.h"

const char *const hwf_verdict_names[] = {"unknown", "pass", "fail", NULL};

HWF_DEFINE_RECORD(hwf_test_result, "TestResult") = {
    HWF_FIELD(hwf_test_result, name,
              "The test, or what else was judged: errors, throttling, sag_BENCHMARK, peak_BENCHMARK or run."),
    HWF_FIELD(hwf_test_result, subject, "The part, as in findings. The cores that passed stand together as package:N."),
    HWF_ENUM(hwf_test_result, verdict, hwf_verdict_names, "unknown where it could not run, or could blame no part."),
    HWF_FIELD(hwf_test_result, message, "What was checked, what was wrong, or why it could not tell."),
    HWF_FIELD(hwf_test_result, cpus, "The CPUs that did the work."),
    HWF_FIELD(hwf_test_result, seed, "Of a failure: the seed that replays it."),
    HWF_FIELD(hwf_test_result, seconds, "How long it ran on the part, summed over its cores."),
    HWF_FIELD(hwf_test_result, checks, "How many answers were compared."),
    HWF_FIELD(hwf_test_result, errors, "How many of them were wrong."),
    HWF_FIELD(hwf_test_result, checked_bytes, "Of memory: the bytes that were read and compared, over all passes."),
    HWF_FIELD(hwf_test_result, covered_bytes, "Of memory: how much of it was checked at least once."),
    HWF_FIELD(hwf_test_result, value, "The rate of the work, or the figure that was judged."),
    HWF_FIELD(hwf_test_result, unit, "As in the results of calibration."),
    {0},
};

HWF_DEFINE_RECORD(hwf_tested_part, "TestedPart") = {
    HWF_FIELD(hwf_tested_part, subject, "core:N, numa:N, gpu:ADDRESS, or another part that failed."),
    HWF_ENUM(hwf_tested_part, verdict, hwf_verdict_names, "The worst of its tests."),
    HWF_FIELD(hwf_tested_part, cpus, "Of a core: its CPUs that were tested."),
    HWF_FIELD(hwf_tested_part, seconds, "How long it was tested."),
    HWF_FIELD(hwf_tested_part, coverage_ratio, "The share of its memory that was checked."),
    {0},
};

HWF_DEFINE_RECORD(hwf_test_failure, "TestFailure") = {
    HWF_FIELD(hwf_test_failure, name, "The test."),
    HWF_FIELD(hwf_test_failure, subject, "The part."),
    HWF_FIELD(hwf_test_failure, part_id, "Its UUID or fingerprint, where it has one."),
    HWF_FIELD(hwf_test_failure, cpus, "The CPUs that did the work."),
    HWF_FIELD(hwf_test_failure, message, "What was wrong the last time."),
    HWF_FIELD(hwf_test_failure, seed, "The seed that replays that."),
    HWF_FIELD(hwf_test_failure, failed_at, "When it last failed."),
    HWF_FIELD(hwf_test_failure, boot_id, "The kernel's name of that boot."),
    HWF_FIELD(hwf_test_failure, count, "How often the part has failed, with a pass between each two."),
    HWF_FIELD(hwf_test_failure, needs_tests, "All that the part has failed since its last pass, and must pass."),
    HWF_FIELD(hwf_test_failure, needs_seconds, "How long a pass must last to end it."),
    HWF_FIELD(hwf_test_failure, needs_coverage_ratio, "How much of the part's memory that pass must cover."),
    HWF_FIELD(hwf_test_failure, needs_burn_in, "Whether that pass must be a burn-in which an operator asked for."),
    HWF_FIELD(hwf_test_failure, passed_at, "When a pass ended it; null while it stands."),
    {0},
};

HWF_DEFINE_RECORD(hwf_test_pass, "TestPass") = {
    HWF_FIELD(hwf_test_pass, subject, "The part; node stands for all cores."),
    HWF_FIELD(hwf_test_pass, part_id, "Its UUID or fingerprint, where it has one."),
    HWF_FIELD(hwf_test_pass, cpus, "Of the cores: the CPUs that passed."),
    HWF_FIELD(hwf_test_pass, started_at, "When that run began."),
    HWF_FIELD(hwf_test_pass, seconds, "How long that run lasted."),
    HWF_FIELD(hwf_test_pass, coverage_ratio, "The share of its memory that was checked."),
    HWF_FIELD(hwf_test_pass, automatic, "Whether the daemon started that run."),
    HWF_FIELD(hwf_test_pass, boot_id, "The kernel's name of that boot."),
    {0},
};

HWF_DEFINE_RECORD(hwf_screened_part, "ScreenedPart") = {
    HWF_FIELD(hwf_screened_part, subject, "core:N, numa:N or gpu:ADDRESS."),
    HWF_FIELD(hwf_screened_part, seconds, "How long it has been screened in all."),
    HWF_FIELD(hwf_screened_part, checked_bytes, "Of memory: the bytes that were read and compared in all."),
    HWF_FIELD(hwf_screened_part, tested_at, "When it was last screened."),
    {0},
};

HWF_DEFINE_RECORD(hwf_screening, "Screening") = {
    HWF_ENUM(hwf_screening, state, hwf_calibration_state_names, "What screening is doing. It is never done."),
    HWF_FIELD(hwf_screening, reason, "Why it waits or is blocked."),
    HWF_FIELD(hwf_screening, share_ratio, "The share of idle time that it may use."),
    HWF_FIELD(hwf_screening, steps, "How many steps it has finished. The next one follows from this."),
    HWF_RECORDS(hwf_screening, parts, hwf_screened_part, "Its coverage of each part."),
    {0},
};

HWF_DEFINE_RECORD(hwf_test, "Test") = {
    HWF_ENUM(hwf_test, verdict, hwf_verdict_names, "Of the last run. unknown where it was cut short, or none ran."),
    HWF_RECORDS(hwf_test, tests, hwf_test_result, "Each test of that run on each part, failures first."),
    HWF_RECORDS(hwf_test, parts, hwf_tested_part, "The verdict of that run on each core, NUMA node and GPU."),
    HWF_ENUM(hwf_test, outcome, hwf_run_outcome_names, "How it ended; none where the node was never tested."),
    HWF_FIELD(hwf_test, problems, "What it could not test, and why it was cut short."),
    HWF_FIELD(hwf_test, only, "The tests that it was limited to; empty for all."),
    HWF_FIELD(hwf_test, devices, "The parts that it was limited to; empty for all."),
    HWF_FIELD(hwf_test, burn_in, "Whether throttling, figures and error events were judged too."),
    HWF_FIELD(hwf_test, automatic, "Whether the daemon started it: after a reboot, or as screening that failed."),
    HWF_FIELD(hwf_test, seed, "All of its operands follow from this."),
    HWF_FIELD(hwf_test, duration_seconds, "How long it was to run."),
    HWF_FIELD(hwf_test, elapsed_seconds, "How long it ran."),
    HWF_FIELD(hwf_test, started_at, "When it began."),
    HWF_FIELD(hwf_test, finished_at, "When it ended."),
    HWF_RECORDS(hwf_test, failures, hwf_test_failure, "The failures of all runs and of screening, standing or ended."),
    HWF_RECORDS(hwf_test, passes, hwf_test_pass, "The last full test that each part passed."),
    HWF_RECORD(hwf_test, screening, hwf_screening, "The tests that run in idle time."),
    {0},
};

int hwf_test_results_add(struct hwf_test_results *results, const struct hwf_test_result *result)
{
    HWF_CLEANUP(hwf_test_result_clear) struct hwf_test_result copy = {0};

    if (hwf_record_fill(&hwf_test_result_record, &copy, result) < 0 || HWF_LIST_APPEND(*results, copy) < 0)
        return -ENOMEM;
    copy = (struct hwf_test_result){0};
    return 0;
}

void hwf_test_results_clear(struct hwf_test_results *results)
{
    HWF_EACH(result, *results)
        hwf_test_result_clear(result);
    free(results->items);
    *results = (struct hwf_test_results){0};
}

void hwf_test_swap_lasting(struct hwf_test *a, struct hwf_test *b)
{
    HWF_SWAP(a->failures, b->failures);
    HWF_SWAP(a->passes, b->passes);
    HWF_SWAP(a->screening, b->screening);
}
