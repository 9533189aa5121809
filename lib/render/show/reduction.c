#include <inttypes.h>

#include "base/text.h"
#include "render/show/show.h"

static bool is_node(const struct hwf_reduction *reduction)
{
    return hwf_text_equal(reduction->device, "node");
}

static void show_setup(struct hwf_screen *screen, const struct hwf_reduction *reduction)
{
    const char *unit = is_node(reduction) ? "thread" : reduction->pim.working_dpus.known ? "DPU" : "work group";
    int64_t bytes = reduction->elements * hwf_element_bytes(reduction->element_type);

    hwf_screen_heading(screen, "Sum on %s", reduction->device);
    hwf_screen_text(screen, "Device", reduction->model);
    hwf_screen_field(screen, "Array", "%" PRId64 " x %s, %s", reduction->elements,
                     hwf_element_type_names[reduction->element_type], hwf_format_bytes(bytes).text);
    hwf_screen_field(screen, "Units", "%" PRId64 " %s%s, %s scaling; the host has %" PRId64 " thread%s",
                     reduction->units, unit, reduction->units == 1 ? "" : "s", hwf_scaling_names[reduction->scaling],
                     reduction->host_threads, reduction->host_threads == 1 ? "" : "s");
    if (reduction->pim.tasklets.known)
        hwf_screen_field(screen, "Tasklets", "%" PRId64 " on each DPU, with blocks of %s",
                         reduction->pim.tasklets.value, hwf_format_bytes(reduction->pim.block_bytes.value).text);
    if (reduction->verified)
        hwf_screen_toned_field(screen, HWF_TONE_GOOD, "Result", "verified: %s, as on the host", reduction->sum);
    else
        hwf_screen_toned_field(screen, HWF_TONE_BAD, "Result", "WRONG: %s instead of %s", reduction->sum,
                               reduction->expected_sum);
}

static struct hwf_number number_in(const void *record, const struct hwf_field *field)
{
    return *(const struct hwf_number *)((const char *)record + field->offset);
}

static bool runs_once(const struct hwf_reduction *reduction, const char *phase)
{
    bool movable = hwf_text_equal(phase, "alloc") || hwf_text_equal(phase, "load") || hwf_text_equal(phase, "free");

    return movable && !hwf_strings_contain(&reduction->inside, phase);
}

static void add_times(struct hwf_table *table, const struct hwf_reduction *reduction,
                      const struct hwf_repetition *repetition)
{
    for (const struct hwf_field *phase = hwf_phases_record.fields; phase->key; phase++)
        if (repetition != &reduction->median && runs_once(reduction, phase->key))
            HWF_CELLS(table, "once");
        else
            HWF_CELLS(table, hwf_si_text(number_in(&repetition->seconds, phase), "s").text);
    HWF_CELLS(table, hwf_integer_text(repetition->dpu_cycles).text, hwf_si_text(repetition->energy_joules, "J").text);
}

static void show_times(struct hwf_screen *screen, const struct hwf_reduction *reduction)
{
    struct hwf_table table = HWF_TABLE("repetition", ">alloc", ">load", ">host", ">write", ">kernel", ">read", ">free",
                                       ">DPU cycles", ">energy");

    HWF_EACH(repetition, reduction->repetitions) {
        HWF_CELLS(&table, hwf_format_short("%td", repetition - reduction->repetitions.items + 1).text);
        add_times(&table, reduction, repetition);
    }
    HWF_CELLS(&table, "median");
    add_times(&table, reduction, &reduction->median);
    hwf_screen_table(screen, "Times", &table);
}

static void show_rates(struct hwf_screen *screen, const struct hwf_repetition *median)
{
    static const char *const labels[] = {"host", "kernel", "write + kernel + read", "with load", "with alloc", "total"};
    struct hwf_table table = HWF_TABLE("over", ">bytes", ">elements");

    for (size_t i = 0; i < HWF_COUNT(labels); i++)
        HWF_CELLS(&table, labels[i],
                  hwf_si_text(number_in(&median->bytes_per_second, &hwf_rates_record.fields[i]), "B/s").text,
                  hwf_si_text(number_in(&median->elements_per_second, &hwf_rates_record.fields[i]), "/s").text);
    hwf_screen_table(screen, "Rates", &table);
}

static void show_dpus(struct hwf_screen *screen, const struct hwf_pim_run *run)
{
    struct hwf_table table = HWF_TABLE(">rank", ">NUMA node", ">working DPUs");

    HWF_EACH(rank, run->ranks)
        HWF_CELLS(&table, hwf_integer_text(hwf_integer(rank->id)).text, hwf_integer_text(rank->numa_node).text,
                  hwf_integer_text(hwf_integer(rank->working_dpus)).text);
    hwf_screen_table(screen, "Ranks", &table);

    if (run->logs.count > 0)
        hwf_screen_heading(screen, "Logs");
    HWF_EACH(log, run->logs)
        hwf_screen_line(screen, HWF_TONE_PLAIN, "%s", *log);
}

static struct hwf_short_text compare_with_host(double speedup)
{
    double times = speedup >= 1 ? speedup : 1 / speedup;

    return hwf_format_short("%.*f times as %s as the host", times < 10 ? 2 : 0, times, speedup >= 1 ? "fast" : "slow");
}

static void show_verdict(struct hwf_screen *screen, const struct hwf_offload *offload)
{
    hwf_screen_heading(screen, "Offloading %s", offload->pays.value ? "pays" : "does not pay");
    if (offload->speedup.known)
        hwf_screen_field(screen, "With copies", "%s", compare_with_host(offload->speedup.value).text);
    if (offload->resident_speedup.known)
        hwf_screen_field(screen, "Data there", "%s", compare_with_host(offload->resident_speedup.value).text);
    if (offload->break_even_sums.known)
        hwf_screen_field(screen, "Break-even", "sum %" PRId64 " of one array repays alloc, load, write and free",
                         offload->break_even_sums.value);
    else
        hwf_screen_field(screen, "Break-even", "never");
}

void hwf_show_reduction(struct hwf_screen *screen, const struct hwf_reduction *reduction)
{
    show_setup(screen, reduction);
    show_times(screen, reduction);
    show_rates(screen, &reduction->median);
    show_dpus(screen, &reduction->pim);
    if (reduction->offload.pays.known)
        show_verdict(screen, &reduction->offload);
    else if (is_node(reduction))
        hwf_screen_heading(screen, "The node is the host: name a --device to learn whether offloading pays");
}
