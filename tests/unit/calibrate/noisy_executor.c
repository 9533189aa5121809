#include "noisy_executor.h"

#include "base/cpus.h"
#include "base/text.h"

static int start(struct hwf_executor *base, struct hwf_running_step *running, HWF_UNUSED struct hwf_error *error)
{
    struct noisy_executor *executor = (struct noisy_executor *)base;
    struct noisy_node *node = executor->node;

    executor->running = running;
    executor->filled_usec = executor->warm_usec = executor->measured_usec = executor->clean_usec = 0;
    assert_int_equal(hwf_timeline_init(&executor->timeline, 1, running->step.benchmark->duration_usec), 0);
    return hwf_interference_open(&executor->interference, node->root, &running->step, node->now_usec);
}

static void end(struct noisy_executor *executor, enum hwf_step_status status, struct hwf_time now)
{
    struct hwf_running_step *running = HWF_TAKE(executor->running);
    HWF_CLEANUP(hwf_step_report_clear) struct hwf_step_report report = {.status = status, .reason = {"other work"}};
    struct hwf_result result = hwf_step_key(&running->step);

    result.cpus = running->step.cpus;
    result.partial = running->step.partial;
    result.unit = (char *)running->step.benchmark->unit;
    result.value = hwf_number(100 + 0.001 * (double)noisy_node_random(executor->node, 0, 500));
    result.verified = hwf_flag(true);
    result.measured_at = now;
    result.windows = hwf_integer(1);
    if (status == HWF_STEP_DONE)
        hwf_step_report_add(&report, &result);
    executor->steps_done += status == HWF_STEP_DONE;
    executor->yields += status == HWF_STEP_YIELDED;
    executor->holds_memory = false;
    executor->node->workers = NULL;
    hwf_interference_close(&executor->interference);
    hwf_timeline_clear(&executor->timeline);
    running->report(running, &report);
}

static void cancel(struct hwf_executor *base, HWF_UNUSED struct hwf_running_step *running)
{
    end((struct noisy_executor *)base, HWF_STEP_CANCELLED, (struct hwf_time){0});
}

static void keep(HWF_UNUSED struct hwf_executor *base)
{
}

void noisy_executor_init(struct noisy_executor *executor, struct noisy_node *node)
{
    *executor = (struct noisy_executor){.base = {.start = start, .cancel = cancel, .free = keep}, .node = node};
}

static int64_t fill_usec(const struct noisy_executor *executor)
{
    const struct hwf_step *step = &executor->running->step;

    if (executor->latency_fill_usec > 0 && hwf_text_equal(hwf_step_label(step).text, "memory_latency on node"))
        return executor->latency_fill_usec;
    return step->estimate_usec - HWF_WARM_UP_USEC - step->benchmark->duration_usec;
}

/* Returns whether any worker lost time. */
static bool look(struct noisy_executor *executor, enum hwf_other_work *ret)
{
    const struct noisy_node *node = executor->node;
    int64_t losses_usec[NODE_CPUS], lost_usec = 0;
    unsigned count = 0;

    HWF_EACH_CPU(cpu, node->workers)
        lost_usec += losses_usec[count++] = node->taken_usec[cpu];
    struct hwf_workers_state workers = {
        .count = count, .filling = executor->warm_usec == 0, .paused = count == 0, .losses_usec = losses_usec};
    *ret = hwf_interference_look(&executor->interference, workers, node->now_usec);
    return lost_usec > 0;
}

/* Returns whether it has enough clean cells, or has run out of room for them. */
static bool work(struct noisy_executor *executor, bool clean, enum hwf_step_status *ret)
{
    const struct hwf_timeline *timeline = &executor->timeline;
    int64_t cell_usec = timeline->cell_nsec / HWF_NSEC_PER_USEC;
    int64_t least_usec = cell_usec * (int64_t)hwf_timeline_min_cells(timeline, executor->running->step.benchmark);

    executor->holds_memory = executor->running->step.buffer_bytes > 0;
    if (executor->warm_usec == 0 && executor->filled_usec < fill_usec(executor)) {
        executor->filled_usec += HWF_TICK_USEC;
    } else if (executor->warm_usec < HWF_WARM_UP_USEC) {
        executor->warm_usec += HWF_TICK_USEC;
    } else {
        executor->measured_usec += HWF_TICK_USEC;
        executor->clean_usec += clean ? HWF_TICK_USEC : 0;
    }
    *ret = executor->clean_usec >= least_usec ? HWF_STEP_DONE : HWF_STEP_YIELDED;
    return executor->measured_usec >= cell_usec * (int64_t)timeline->capacity ||
           (executor->measured_usec >= cell_usec * (int64_t)timeline->planned &&
            executor->clean_usec >= 2 * least_usec);
}

void noisy_executor_tick(struct noisy_executor *executor, struct hwf_time now)
{
    struct noisy_node *node = executor->node;
    enum hwf_other_work seen;
    enum hwf_step_status status;

    bool lost = look(executor, &seen);
    if (seen >= HWF_OTHER_WORK_JOB) {
        end(executor, HWF_STEP_YIELDED, now);
    } else if (seen >= HWF_OTHER_WORK_PAUSE) {
        node->workers = NULL;
        executor->warm_usec = 0;
        if (seen == HWF_OTHER_WORK_RELEASE && executor->holds_memory) {
            executor->holds_memory = false;
            executor->filled_usec = 0;
        }
    } else if (!node->workers) {
        node->workers = seen == HWF_OTHER_WORK_NONE ? executor->running->step.cpus : NULL;
    } else if (work(executor, seen == HWF_OTHER_WORK_NONE && !lost, &status)) {
        end(executor, status, now);
    }
}
