#include "calibrate/cpu/coordinator.h"

#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/thread.h"
#include "calibrate/cpu/kernels/task.h"
#include "calibrate/cpu/method.h"
#include "calibrate/cpu/run.h"

/* Nobody watches for jobs between steps, so this counts towards the time that a job may wait for the memory. */
#define KEEP_BUFFER_USEC (50 * HWF_MSEC)

enum phase {
    PHASE_IDLE,
    PHASE_SUBMITTED, /* the step and the report are the thread's */
    PHASE_ENDED,
};

struct hwf_coordinator {
    struct hwf_step_setting setting;
    int fd;
    pthread_t thread;
    bool has_thread;
    atomic_bool cancel;
    struct hwf_cpu_buffer buffer; /* the thread's */

    /* Held for moments only, and never by a worker. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    enum phase phase;
    bool quit;
    struct hwf_step step;
    hwloc_bitmap_t cpus;
    struct hwf_step_report report;
};

static void run_step(struct hwf_coordinator *coordinator)
{
    pthread_mutex_unlock(&coordinator->lock);
    coordinator->setting.kernel = hwf_task_kernel(coordinator->step.benchmark->work, coordinator->setting.features);
    hwf_step_run(&coordinator->step, &coordinator->setting, &coordinator->report);
    pthread_mutex_lock(&coordinator->lock);
    coordinator->phase = PHASE_ENDED;
    eventfd_write(coordinator->fd, 1);
}

static void release_buffer(struct hwf_coordinator *coordinator)
{
    pthread_mutex_unlock(&coordinator->lock);
    hwf_cpu_buffer_clear(&coordinator->buffer);
    pthread_mutex_lock(&coordinator->lock);
}

static void wait_until(struct hwf_coordinator *coordinator, int64_t usec)
{
    struct timespec deadline = {usec / HWF_SECOND, usec % HWF_SECOND * 1000};

    pthread_cond_timedwait(&coordinator->changed, &coordinator->lock, &deadline);
}

static void *coordinate(void *userdata)
{
    struct hwf_coordinator *coordinator = userdata;
    int64_t keep_until_usec = 0;

    prctl(PR_SET_NAME, "hwfacts-steps");
    pthread_mutex_lock(&coordinator->lock);
    while (!coordinator->quit) {
        bool holds = coordinator->buffer.data;
        bool expired = holds && coordinator->phase != PHASE_SUBMITTED && hwf_monotonic_usec() >= keep_until_usec;

        if (expired) {
            release_buffer(coordinator);
        } else if (coordinator->phase == PHASE_SUBMITTED) {
            run_step(coordinator);
            keep_until_usec = hwf_monotonic_usec() + KEEP_BUFFER_USEC;
        } else if (holds) {
            wait_until(coordinator, keep_until_usec);
        } else {
            pthread_cond_wait(&coordinator->changed, &coordinator->lock);
        }
    }
    pthread_mutex_unlock(&coordinator->lock);
    hwf_cpu_buffer_clear(&coordinator->buffer);
    return NULL;
}

int hwf_coordinator_new(const struct hwf_root *root, struct hwf_sources *sources, unsigned features,
                        struct hwf_coordinator **ret)
{
    HWF_AUTO_CLOSE int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return -errno;

    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    HWF_AUTO_FREE struct hwf_coordinator *coordinator = calloc(1, sizeof *coordinator);
    if (!cpus || !coordinator)
        return -ENOMEM;

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&coordinator->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&coordinator->lock, NULL);

    coordinator->setting = (struct hwf_step_setting){.root = root,
                                                     .buffer = &coordinator->buffer,
                                                     .sources = sources,
                                                     .cancel = &coordinator->cancel,
                                                     .features = features};
    coordinator->fd = hwf_take_fd(&fd);
    coordinator->cpus = HWF_TAKE(cpus);
    *ret = HWF_TAKE(coordinator);
    return 0;
}

void hwf_coordinator_free(struct hwf_coordinator *coordinator)
{
    if (!coordinator)
        return;
    hwf_coordinator_cancel(coordinator);
    pthread_mutex_lock(&coordinator->lock);
    coordinator->quit = true;
    pthread_cond_signal(&coordinator->changed);
    pthread_mutex_unlock(&coordinator->lock);
    if (coordinator->has_thread)
        pthread_join(coordinator->thread, NULL);

    hwf_step_report_clear(&coordinator->report);
    hwloc_bitmap_free(coordinator->cpus);
    pthread_cond_destroy(&coordinator->changed);
    pthread_mutex_destroy(&coordinator->lock);
    close(coordinator->fd);
    free(coordinator);
}

int hwf_coordinator_fd(const struct hwf_coordinator *coordinator)
{
    return coordinator->fd;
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

/*
 * Beside a worker, since any other CPU may be somebody else's. If that CPU is gone, the thread runs where it can, and
 * the step says so when it starts the worker.
 */
static int place_thread(struct hwf_coordinator *coordinator, int cpu, struct hwf_error *error)
{
    if (!coordinator->has_thread) {
        int r = hwf_thread_start(&coordinator->thread, -1, coordinate, coordinator);
        if (r < 0)
            return HWF_FAIL(error, r, "cannot start the calibration thread: %s", strerror(-r));
        coordinator->has_thread = true;
    }
    hwf_thread_pin(coordinator->thread, cpu);
    return 0;
}

static enum phase phase_of(struct hwf_coordinator *coordinator)
{
    pthread_mutex_lock(&coordinator->lock);
    enum phase phase = coordinator->phase;
    pthread_mutex_unlock(&coordinator->lock);
    return phase;
}

static void enter_phase(struct hwf_coordinator *coordinator, enum phase phase)
{
    pthread_mutex_lock(&coordinator->lock);
    coordinator->phase = phase;
    pthread_cond_signal(&coordinator->changed);
    pthread_mutex_unlock(&coordinator->lock);
}

int hwf_coordinator_submit(struct hwf_coordinator *coordinator, const struct hwf_step *step, struct hwf_error *error)
{
    if (phase_of(coordinator) != PHASE_IDLE)
        return HWF_FAIL(error, -EBUSY, "another step has not been collected yet");

    int r = check_step(step, coordinator->setting.features, error);
    if (r < 0)
        return r;
    if (hwloc_bitmap_copy(coordinator->cpus, step->cpus) < 0)
        return HWF_NO_MEMORY(error);
    r = place_thread(coordinator, hwloc_bitmap_last(step->cpus), error);
    if (r < 0)
        return r;

    coordinator->step = *step;
    coordinator->step.cpus = coordinator->cpus;
    atomic_store(&coordinator->cancel, false);
    enter_phase(coordinator, PHASE_SUBMITTED);
    return 0;
}

int hwf_coordinator_collect(struct hwf_coordinator *coordinator, struct hwf_step_report *ret)
{
    eventfd_t count;

    if (phase_of(coordinator) != PHASE_ENDED)
        return -EAGAIN;
    eventfd_read(coordinator->fd, &count);
    *ret = coordinator->report;
    coordinator->report = (struct hwf_step_report){0};
    enter_phase(coordinator, PHASE_IDLE);
    return 0;
}

void hwf_coordinator_cancel(struct hwf_coordinator *coordinator)
{
    atomic_store(&coordinator->cancel, true);
}
