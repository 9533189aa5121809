#include "calibrate/cpu/coordinator.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/thread.h"
#include "calibrate/cpu/kernels/task.h"
#include "calibrate/cpu/method.h"
#include "calibrate/cpu/run.h"

/* Nobody watches for jobs between steps, so this counts towards the time that a job may wait for the memory. */
#define KEEP_BUFFER_MSEC 40

enum phase {
    PHASE_IDLE,
    PHASE_SUBMITTED, /* the step and the report are the thread's */
    PHASE_ENDED,
};

struct hwf_coordinator {
    struct hwf_step_setting setting;
    struct hwf_cpu_buffer buffer; /* the thread's */
    pthread_t thread;
    bool has_thread;
    int wake_fd;
    int ended_fd;
    atomic_bool cancel;
    atomic_bool quit;

    _Atomic enum phase phase;
    struct hwf_step step;
    struct hwf_step_report report;
};

static void *coordinate(void *userdata)
{
    struct hwf_coordinator *coordinator = userdata;
    struct pollfd wake = {.fd = coordinator->wake_fd, .events = POLLIN};
    eventfd_t count;

    prctl(PR_SET_NAME, "hwfacts-steps");
    while (!coordinator->quit) {
        if (poll(&wake, 1, coordinator->buffer.data ? KEEP_BUFFER_MSEC : -1) == 0)
            hwf_cpu_buffer_clear(&coordinator->buffer);
        if (eventfd_read(wake.fd, &count) < 0 || coordinator->phase != PHASE_SUBMITTED)
            continue;
        coordinator->setting.kernel = hwf_task_kernel(coordinator->step.benchmark->work, coordinator->setting.features);
        hwf_step_run(&coordinator->step, &coordinator->setting, &coordinator->report);
        coordinator->setting.keeps_buffer_until_usec = hwf_monotonic_usec() + KEEP_BUFFER_MSEC * HWF_MSEC;
        coordinator->phase = PHASE_ENDED;
        eventfd_write(coordinator->ended_fd, 1);
    }
    hwf_cpu_buffer_clear(&coordinator->buffer);
    return NULL;
}

int hwf_coordinator_new(const struct hwf_root *root, struct hwf_sources *sources, unsigned features,
                        struct hwf_coordinator **ret)
{
    HWF_AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    HWF_AUTO_CLOSE int ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct hwf_coordinator *coordinator = wake_fd < 0 || ended_fd < 0 ? NULL : calloc(1, sizeof *coordinator);

    if (!coordinator)
        return -ENOMEM;
    coordinator->setting = (struct hwf_step_setting){.root = root,
                                                     .buffer = &coordinator->buffer,
                                                     .sources = sources,
                                                     .cancel = &coordinator->cancel,
                                                     .features = features};
    coordinator->wake_fd = hwf_take_fd(&wake_fd);
    coordinator->ended_fd = hwf_take_fd(&ended_fd);
    *ret = coordinator;
    return 0;
}

void hwf_coordinator_free(struct hwf_coordinator *coordinator)
{
    if (!coordinator)
        return;
    coordinator->cancel = coordinator->quit = true;
    eventfd_write(coordinator->wake_fd, 1);
    if (coordinator->has_thread)
        pthread_join(coordinator->thread, NULL);
    hwf_step_report_clear(&coordinator->report);
    hwf_step_clear(&coordinator->step);
    close(coordinator->wake_fd);
    close(coordinator->ended_fd);
    free(coordinator);
}

int hwf_coordinator_fd(const struct hwf_coordinator *coordinator)
{
    return coordinator->ended_fd;
}

static int check_step(const struct hwf_step *step, unsigned features, struct hwf_error *error)
{
    const struct hwf_benchmark *benchmark = step->benchmark;
    int workers = step->cpus ? hwloc_bitmap_weight(step->cpus) : 0;

    if (!hwf_benchmark_available(benchmark, features))
        return HWF_FAIL(error, -EINVAL, "this CPU cannot run %s", benchmark->name);
    if (workers <= 0)
        return HWF_FAIL(error, -EINVAL, "%s has no CPU to run on", benchmark->name);
    if (benchmark->work == HWF_WORK_HANDOFF && workers != 2)
        return HWF_FAIL(error, -EINVAL, "%s needs two CPUs, not %d", benchmark->name, workers);
    if (hwf_task_needs_buffer(benchmark->work) && step->buffer_bytes / workers < HWF_TASK_MIN_BYTES)
        return HWF_FAIL(error, -EINVAL, "%s needs a buffer of at least %s for each CPU", benchmark->name,
                        hwf_format_bytes(HWF_TASK_MIN_BYTES).text);
    if (step->memory_node < HWF_LOCAL_MEMORY)
        return HWF_FAIL(error, -EINVAL, "there is no NUMA node %d", step->memory_node);
    if (step->duration_usec < 0 || step->duration_usec > HWF_STEP_LIMIT_USEC)
        return HWF_FAIL(error, -EINVAL, "a step takes up to %s", hwf_format_duration(HWF_STEP_LIMIT_USEC).text);
    return 0;
}

int hwf_coordinator_submit(struct hwf_coordinator *coordinator, const struct hwf_step *step, struct hwf_error *error)
{
    if (coordinator->phase != PHASE_IDLE)
        return HWF_FAIL(error, -EBUSY, "another step has not been collected yet");
    int r = check_step(step, coordinator->setting.features, error);
    if (r < 0)
        return r;
    hwf_step_clear(&coordinator->step);
    if (hwf_step_copy(&coordinator->step, step) < 0)
        return HWF_NO_MEMORY(error);
    if (!coordinator->has_thread && (r = hwf_thread_start(&coordinator->thread, -1, coordinate, coordinator)) < 0)
        return HWF_FAIL(error, r, "cannot start the calibration thread: %s", strerror(-r));
    coordinator->has_thread = true;

    /* Beside a worker, since any other CPU may be somebody else's. If that CPU is gone, starting the worker says so. */
    hwf_thread_pin(coordinator->thread, hwloc_bitmap_last(step->cpus));
    coordinator->cancel = false;
    coordinator->phase = PHASE_SUBMITTED;
    return eventfd_write(coordinator->wake_fd, 1);
}

int hwf_coordinator_collect(struct hwf_coordinator *coordinator, struct hwf_step_report *ret)
{
    eventfd_t count;

    if (eventfd_read(coordinator->ended_fd, &count) < 0 || coordinator->phase != PHASE_ENDED)
        return -EAGAIN;
    *ret = coordinator->report;
    coordinator->report = (struct hwf_step_report){0};
    coordinator->phase = PHASE_IDLE;
    return 0;
}

void hwf_coordinator_cancel(struct hwf_coordinator *coordinator)
{
    coordinator->cancel = true;
}
