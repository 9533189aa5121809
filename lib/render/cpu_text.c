#include "render/cpu_text.h"

#include "base/cpus.h"
#include "base/text.h"

#define MIN_CPUS_OF_A_STRIDE 5

void hwf_describe_cpu(const struct hwf_topology *topology, struct hwf_buffer *out)
{
    const struct hwf_cpu *cpu = &topology->cpu;
    const char *name = cpu->soc ? cpu->soc : cpu->model;
    HWF_AUTO_STRINGS struct hwf_strings words = {0};

    /* An x86 CPU's name has its maker's in it, and so has a device tree's "amlogic,sm1". */
    bool is_x86 = hwf_text_equal(topology->architecture, "x86_64") || hwf_text_equal(topology->architecture, "i686");
    if (!name || !(is_x86 || strchr(name, ',')))
        hwf_buffer_join(out, " ", hwf_text_after(cpu->vendor, "IBM") ? "IBM" : cpu->vendor);
    /* Old CPUs pad their names with runs of spaces. */
    if (name)
        out->failed |= hwf_strings_split(&words, name, " ") < 0;
    HWF_EACH(word, words)
        hwf_buffer_join(out, " ", *word);
}

void hwf_describe_cpus(hwloc_const_bitmap_t cpus, struct hwf_buffer *out)
{
    HWF_EACH_CPU(cpu, cpus) {
        int step = hwloc_bitmap_next(cpus, cpu) - cpu, last = cpu;
        while (step > 0 && hwloc_bitmap_next(cpus, last) == last + step)
            last += step;

        hwf_buffer_joinf(out, ",", "%d", cpu);
        if (step == 1)
            hwf_buffer_printf(out, "-%d", last);
        else if (step > 1 && (last - cpu) / step + 1 >= MIN_CPUS_OF_A_STRIDE)
            hwf_buffer_printf(out, "-%d:%d", last, step);
        else
            last = cpu;
        cpu = last;
    }
}
