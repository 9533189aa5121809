/* Runs a step of tests on pinned threads of this process, one at a time. */
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/thread.h"
#include "calibrate/exec/cpu_test_run.h"
#include "calibrate/exec/executor.h"

#define JOIN_TIMEOUT_SECONDS 10

struct test_executor {
    struct hwf_executor base;
    struct hwf_cpu_test_setting setting;
    int reported_fd;
    sd_event_source *reported;
    struct hwf_running_step *running;

    /* The thread's, while a step runs. */
    pthread_t thread;
    struct hwf_step step;
    struct hwf_selftest_plan plan;
    atomic_bool cancel;

    /* Reports count all so far, so a newer one replaces one that the loop has not taken yet. */
    pthread_mutex_t lock;
    struct hwf_step_report report;
    bool has_report;
};

static void post_report(void *userdata, struct hwf_step_report *report)
{
    struct test_executor *self = userdata;

    pthread_mutex_lock(&self->lock);
    HWF_SWAP(self->report, *report);
    self->has_report = true;
    pthread_mutex_unlock(&self->lock);
    eventfd_write(self->reported_fd, 1);
}

static void *run_step(void *userdata)
{
    struct test_executor *self = userdata;

    prctl(PR_SET_NAME, "hwfacts-steps");
    /* Beside a worker, since any other CPU may be somebody else's. */
    hwf_thread_pin(pthread_self(), hwloc_bitmap_last(self->step.cpus));
    hwf_cpu_test_run(&self->step, &self->plan, &self->setting);
    return NULL;
}

static void clear_step(struct test_executor *self)
{
    hwf_step_clear(&self->step);
    hwf_selftest_plan_clear(&self->plan);
}

static void deliver(struct test_executor *self, bool joined)
{
    HWF_CLEANUP(hwf_step_report_clear) struct hwf_step_report report = {0};
    struct hwf_running_step *running = self->running;
    bool has_report = false;

    pthread_mutex_lock(&self->lock);
    HWF_SWAP(self->report, report);
    HWF_SWAP(self->has_report, has_report);
    pthread_mutex_unlock(&self->lock);
    if (!has_report || !running)
        return;
    if (report.status != HWF_STEP_RUNNING) {
        if (!joined)
            pthread_join(self->thread, NULL);
        clear_step(self);
        self->running = NULL;
    }
    running->report(running, &report);
}

static int on_reported(HWF_UNUSED sd_event_source *source, int fd, HWF_UNUSED uint32_t events, void *userdata)
{
    eventfd_t count;

    if (eventfd_read(fd, &count) == 0)
        deliver(userdata, false);
    return 0;
}

static int start_thread(struct test_executor *self, const struct hwf_running_step *running, struct hwf_error *error)
{
    if (hwf_step_copy(&self->step, &running->step) < 0 ||
        hwf_cpu_test_plan(&self->step, running->topology, &self->plan) < 0)
        return HWF_NO_MEMORY(error);
    if (self->plan.cpus.count == 0)
        return HWF_FAIL(error, -EINVAL, "no usable CPU");
    self->cancel = false;

    int r = hwf_thread_start(&self->thread, -1, run_step, self);
    return r < 0 ? HWF_FAIL(error, r, "cannot start the thread for tests: %s", strerror(-r)) : 0;
}

static int start(struct hwf_executor *executor, struct hwf_running_step *running, struct hwf_error *error)
{
    struct test_executor *self = (struct test_executor *)executor;

    if (self->running)
        return HWF_FAIL(error, -EBUSY, "another test is running on the CPUs");
    int r = start_thread(self, running, error);
    if (r < 0)
        clear_step(self);
    else
        self->running = running;
    return r;
}

static void cancel(struct hwf_executor *executor, HWF_UNUSED struct hwf_running_step *running)
{
    ((struct test_executor *)executor)->cancel = true;
}

static void free_executor(struct hwf_executor *executor)
{
    struct test_executor *self = (struct test_executor *)executor;
    struct timespec deadline = {.tv_sec = time(NULL) + JOIN_TIMEOUT_SECONDS};

    self->cancel = true;
    sd_event_source_disable_unref(self->reported);
    /* A thread that hangs in a file cannot be joined, and is left to the end of the process. */
    if (self->running && pthread_timedjoin_np(self->thread, NULL, &deadline) != 0)
        return;
    deliver(self, true);
    hwf_closep(&self->reported_fd);
    free(self);
}

struct hwf_executor *hwf_cpu_test_executor_new(sd_event *event, struct hwf_sources *sources,
                                               const struct hwf_root *root)
{
    struct test_executor *self = malloc(sizeof *self);

    if (!self)
        return NULL;
    *self = (struct test_executor){
        .base = {.start = start, .cancel = cancel, .free = free_executor},
        .setting = {.root = root, .sources = sources, .cancel = &self->cancel, .report = post_report, .userdata = self},
        .reported_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (self->reported_fd >= 0 &&
        sd_event_add_io(event, &self->reported, self->reported_fd, EPOLLIN, on_reported, self) >= 0)
        return &self->base;
    free_executor(&self->base);
    return NULL;
}
