/* Runs a step on pinned threads of this process, one at a time. */
#include <poll.h>

#include "base/cleanup.h"
#include "calibrate/cpu/coordinator.h"
#include "calibrate/cpu/kernels/kernel.h"
#include "calibrate/exec/executor.h"

struct cpu_executor {
    struct hwf_executor base;
    struct hwf_coordinator *coordinator;
    sd_event_source *ended;
    struct hwf_running_step *running;
};

/* A result of the whole step stands for its alias too, and that of a worker for its core. */
static void add_for_parts(const struct cpu_executor *self, struct hwf_result result, struct hwf_step_report *report)
{
    const struct hwf_step *step = &self->running->step;
    struct hwf_part_text part = step->alias;

    if (result.device)
        hwf_step_report_add(report, &result);
    else
        *part.text = '\0';
    HWF_EACH(core, self->running->topology->cores)
        if (!result.device && hwf_step_has_cores(step) && core->cpus &&
            hwloc_bitmap_intersects(core->cpus, result.cpus))
            part = hwf_part_numbered(HWF_PART_CORE, core->id);
    result.device = part.text;
    if (*part.text)
        hwf_step_report_add(report, &result);
}

static int on_ended(HWF_UNUSED sd_event_source *source, HWF_UNUSED int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    struct cpu_executor *self = userdata;
    HWF_CLEANUP(hwf_step_report_clear) struct hwf_step_report of_workers = {0}, report = {0};

    if (hwf_coordinator_collect(self->coordinator, &of_workers) < 0)
        return 0;
    report = (struct hwf_step_report){
        .status = of_workers.status, .reason = of_workers.reason, .disturbed = of_workers.disturbed};
    HWF_EACH(result, of_workers.results)
        add_for_parts(self, *result, &report);

    struct hwf_running_step *running = HWF_TAKE(self->running);
    running->report(running, &report);
    return 0;
}

static int start(struct hwf_executor *executor, struct hwf_running_step *running, struct hwf_error *error)
{
    struct cpu_executor *self = (struct cpu_executor *)executor;

    int r = hwf_step_fits(&running->step, error) ? hwf_coordinator_submit(self->coordinator, &running->step, error)
                                                 : -EBUSY;
    if (r >= 0)
        self->running = running;
    return r;
}

static void cancel(struct hwf_executor *executor, HWF_UNUSED struct hwf_running_step *running)
{
    hwf_coordinator_cancel(((struct cpu_executor *)executor)->coordinator);
}

static void free_executor(struct hwf_executor *executor)
{
    struct cpu_executor *self = (struct cpu_executor *)executor;

    /* A coordinator that hangs in a file cannot be joined, and is left to the end of the process. */
    if (self->running &&
        poll(&(struct pollfd){.fd = hwf_coordinator_fd(self->coordinator), .events = POLLIN}, 1, 2000) > 0)
        on_ended(NULL, -1, 0, self);
    sd_event_source_disable_unref(self->ended);
    if (!self->running)
        hwf_coordinator_free(self->coordinator);
    free(self);
}

struct hwf_executor *hwf_cpu_executor_new(sd_event *event, struct hwf_sources *sources, const struct hwf_root *root)
{
    struct cpu_executor *self = malloc(sizeof *self);

    if (!self)
        return NULL;
    *self = (struct cpu_executor){.base = {.start = start, .cancel = cancel, .free = free_executor}};
    if (hwf_coordinator_new(root, sources, hwf_cpu_features(), &self->coordinator) >= 0 &&
        sd_event_add_io(event, &self->ended, hwf_coordinator_fd(self->coordinator), EPOLLIN, on_ended, self) >= 0)
        return &self->base;
    free_executor(&self->base);
    return NULL;
}
