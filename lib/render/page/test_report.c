#include "render/page/test_report.h"

#include <inttypes.h>

#include "base/build.h"
#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"
#include "model/part.h"
#include "model/test_table.h"
#include "render/page/html.h"
#include "render/show/screen.h"
#include "render/test.h"

#define STYLE "th[scope=row] { width: 11rem; } .failure + .failure { margin-top: .8rem; }"

static void open_table(struct hwf_buffer *out, const char *title, bool wide, const char *const *headings)
{
    hwf_html(out, "<section class=\"%s\"><h2>%s</h2><div class=\"scroll\"><table class=\"rows\">", wide ? "wide" : "",
             title);
    for (size_t i = 0; headings && headings[i]; i++) {
        hwf_buffer_add(out, i == 0 ? "<tr>" : "");
        hwf_html(out, "<th>%s</th>", headings[i]);
        hwf_buffer_add(out, headings[i + 1] ? "" : "</tr>\n");
    }
}

static void close_table(struct hwf_buffer *out)
{
    hwf_html(out, "</table></div></section>\n");
}

#define HEADINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A label with one or two texts. Without either there is no row. */
static void write_row(struct hwf_buffer *out, const char *label, const char *text, const char *more)
{
    if ((text && *text) || (more && *more))
        hwf_html(out, "<tr><th scope=\"row\">%s</th><td>%s %s</td></tr>\n", label, text ? text : "", more ? more : "");
}

static void write_time_row(struct hwf_buffer *out, const char *label, struct hwf_time time)
{
    if (!time.known)
        return;
    hwf_html(out, "<tr><th scope=\"row\">%s</th><td>", label);
    hwf_html_time(out, time);
    hwf_html(out, "</td></tr>\n");
}

/* What a technician needs to find the part. */
static void write_place(struct hwf_buffer *out, const struct hwf_facts *facts, const char *subject)
{
    struct hwf_part part = hwf_part_of(subject);
    const struct hwf_core *core = hwf_part_core(part, &facts->topology);
    const struct hwf_gpu *gpu = part.type == HWF_PART_GPU ? hwf_gpus_find(&facts->gpus, part.name) : NULL;
    HWF_AUTO_FREE char *cpus = core ? hwf_cpus_format(core->cpus) : NULL;
    HWF_AUTO_BUFFER struct hwf_buffer place = {0};

    if (core)
        hwf_buffer_printf(&place, "package %" PRId64 ", Linux CPUs %s", core->package.value, cpus ? cpus : "");
    if (gpu) {
        hwf_buffer_join(&place, ", ", gpu->model);
        hwf_buffer_join(&place, ", ", gpu->uuid);
        hwf_buffer_join(&place, ", serial number ", gpu->serial_number);
        hwf_buffer_join(&place, ", slot ", gpu->slot);
    }
    hwf_html(out, "%s", hwf_buffer_text(&place));
}

static void write_failures(struct hwf_buffer *out, const struct hwf_facts *facts)
{
    if (facts->test.verdict != HWF_VERDICT_FAIL)
        return;
    hwf_html(out, "<section class=\"wide\"><h2>What failed</h2>\n");
    HWF_EACH(result, facts->test.tests) {
        HWF_AUTO_BUFFER struct hwf_buffer replay = {0};

        if (result->verdict != HWF_VERDICT_FAIL)
            continue;
        hwf_html(out, "<div class=\"failure\"><h3>%s on %s</h3><p class=\"faint\">", result->name, result->subject);
        write_place(out, facts, result->subject);
        hwf_html(out, "</p><p>%s</p>", result->message);
        hwf_describe_replay(&facts->test, result, &replay);
        if (replay.length > 0)
            hwf_html(out, "<p>To repeat it: <code>%s</code></p>", hwf_buffer_text(&replay));
        hwf_html(out, "</div>\n");
    }
    hwf_html(out, "</section>\n");
}

static void write_run(struct hwf_buffer *out, const struct hwf_test *test)
{
    HWF_AUTO_BUFFER struct hwf_buffer covered = {0};

    hwf_describe_coverage(test, &covered);
    open_table(out, "The run", false, NULL);
    write_row(out, "Kind", hwf_test_kind(test), NULL);
    write_time_row(out, "Began", test->started_at);
    write_time_row(out, "Ended", test->finished_at);
    write_row(out, "Outcome", test->outcome == HWF_RUN_NONE ? "never tested" : hwf_run_outcome_names[test->outcome],
              NULL);
    write_row(out, "Asked for", hwf_seconds_text(test->duration_seconds).text, NULL);
    write_row(out, "Ran for", hwf_seconds_text(test->elapsed_seconds).text, NULL);
    write_row(out, "Covered", hwf_buffer_text(&covered), NULL);
    write_row(out, "Seed", hwf_integer_text(test->seed).text, NULL);
    HWF_EACH(problem, test->problems)
        write_row(out, "Note", *problem, NULL);
    close_table(out);
}

static void write_machine(struct hwf_buffer *out, const struct hwf_facts *facts)
{
    const struct hwf_system *system = &facts->devices.system;
    const struct hwf_topology *topology = &facts->topology;

    open_table(out, "The machine", false, NULL);
    write_row(out, "System", system->vendor, system->product);
    write_row(out, "Serial number", system->serial_number, NULL);
    write_row(out, "Chassis serial number", system->chassis_serial_number, NULL);
    write_row(out, "Board", system->board_vendor, system->board_name);
    write_row(out, "Board serial number", system->board_serial_number, NULL);
    write_row(out, "Firmware", system->bios_version, system->bios_date);
    write_row(out, "CPU", topology->cpu.model ? topology->cpu.model : topology->cpu.soc, NULL);
    write_row(out, "Packages", hwf_integer_text(topology->counts.packages).text, NULL);
    write_row(out, "Cores", hwf_integer_text(topology->counts.cores).text, NULL);
    write_row(out, "Microcode", system->microcode, NULL);
    write_row(out, "Usable memory", hwf_bytes_text(topology->memory_bytes).text, NULL);
    write_row(out, "Hypervisor", topology->hypervisor, NULL);
    write_row(out, "Kernel", system->kernel, NULL);
    close_table(out);
}

static void write_results(struct hwf_buffer *out, const struct hwf_test *test)
{
    open_table(out, "What ran", true, HEADINGS("test", "part", "verdict", "result"));
    HWF_EACH(result, test->tests) {
        unsigned bit = hwf_test_named(result->name);

        hwf_html(out, "<tr><td>%s<small>%s</small></td><td>%s</td><td>", result->name,
                 bit ? hwf_test_types[__builtin_ctz(bit)].description : NULL, result->subject);
        hwf_html_badge(out, hwf_verdict_names[result->verdict]);
        hwf_html(out, "</td><td>%s</td></tr>\n", result->message);
    }
    close_table(out);
}

static void write_parts(struct hwf_buffer *out, const struct hwf_facts *facts)
{
    open_table(out, "Each part", true, HEADINGS("part", "verdict", "tested for", "memory covered", "which is"));
    HWF_EACH(part, facts->test.parts) {
        hwf_html(out, "<tr><td>%s</td><td>", part->subject);
        hwf_html_badge(out, hwf_verdict_names[part->verdict]);
        hwf_html(out, "</td><td>%s</td><td>%s</td><td>", hwf_seconds_text(part->seconds).text,
                 hwf_coverage_text(part->coverage_ratio).text);
        write_place(out, facts, part->subject);
        hwf_html(out, "</td></tr>\n");
    }
    close_table(out);
}

static void write_hardware(struct hwf_buffer *out, const struct hwf_facts *facts)
{
    if (facts->devices.dimms.count + facts->gpus.gpus.count == 0)
        return;
    open_table(out, "Memory modules and GPUs", true, HEADINGS("place", "model", "size", "firmware", "serial number"));
    HWF_EACH(dimm, facts->devices.dimms)
        hwf_html(out, "<tr><td>%s</td><td>%s %s %s</td><td>%s</td><td></td><td>%s</td></tr>\n", dimm->locator,
                 dimm->manufacturer, dimm->part_number, dimm->type, hwf_bytes_text(dimm->size_bytes).text,
                 dimm->serial_number);
    HWF_EACH(gpu, facts->gpus.gpus)
        hwf_html(out,
                 "<tr><td>%s<small>%s</small></td><td>%s</td><td>%s</td><td>%s<small>%s %s</small></td>"
                 "<td>%s<small>%s</small></td></tr>\n",
                 gpu->pci_address, gpu->slot, gpu->model, hwf_bytes_text(gpu->memory_bytes).text, gpu->firmware_version,
                 gpu->driver, gpu->driver_version, gpu->serial_number, gpu->uuid);
    close_table(out);
}

static void write_errors(struct hwf_buffer *out, const struct hwf_test *test, const struct hwf_events *log)
{
    bool any = false;

    HWF_EACH(event, log->events) {
        if (event->kind != HWF_EVENT_ERROR || event->last_time.usec < test->started_at.usec ||
            (test->finished_at.known && event->time.usec > test->finished_at.usec))
            continue;
        if (!any)
            open_table(out, "Errors that were logged", true, HEADINGS("time", "part", "count", "error"));
        any = true;
        hwf_html(out, "<tr><td>");
        hwf_html_time(out, event->time);
        hwf_html(out, "</td><td>%s</td><td>%s</td><td>%s</td></tr>\n", event->subject,
                 hwf_integer_text(hwf_integer(event->count)).text, event->message);
    }
    if (any)
        close_table(out);
}

void hwf_write_test_report(const struct hwf_facts *facts, const struct hwf_events *log, struct hwf_buffer *out)
{
    const struct hwf_test *test = &facts->test;
    HWF_AUTO_FREE char *title =
        hwf_text_format("Hardware test of %s", facts->topology.hostname ? facts->topology.hostname : "a machine");

    hwf_html_open(out, &(struct hwf_html_head){.title = title, .style = STYLE});
    hwf_html(out, "<header><h1>%s ", title);
    hwf_html_badge(out, hwf_verdict_names[test->verdict]);
    hwf_html(out, "</h1></header>\n<main>\n");
    write_failures(out, facts);
    write_run(out, test);
    write_machine(out, facts);
    if (log && test->started_at.known)
        write_errors(out, test, log);
    write_results(out, test);
    write_parts(out, facts);
    write_hardware(out, facts);
    hwf_html(out,
             "</main>\n<footer>Written by hwfacts %s. Operands are random and follow from the seed. The machine is "
             "described as it was when this was written. %s</footer>\n",
             HWF_VERSION,
             facts->devices.system.serial_number
                 ? ""
                 : "Serial numbers appear with 'serial-numbers = yes' in [node], as far as hwfacts may read them.");
    hwf_html_close(out);
}
