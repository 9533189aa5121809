#include "backends/gpu_bench/session.h"

#include <sched.h>

#include "backends/gpu_bench/measure.h"
#include "base/cpus.h"

/* Pinned memory comes from the node on which we run, and a copy across sockets is slower. */
static void move_near(hwloc_const_bitmap_t cpus)
{
    cpu_set_t allowed, near;

    CPU_ZERO(&near);
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    HWF_EACH_CPU(cpu, cpus)
        if (cpu < CPU_SETSIZE && CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &near);
    if (CPU_COUNT(&near) > 0)
        sched_setaffinity(0, sizeof near, &near);
}

int hwf_gpu_session_attach(struct hwf_gpu_session *session, struct hwf_watched_gpu *gpu,
                           struct hwf_accel_device *device, struct hwf_error *error)
{
    struct hwf_gpu_interference *interference = &session->interference;

    /* Stopping would come too late there: the job fails at once, rather than waiting for us. */
    if (interference->yielding && device->exclusive)
        return HWF_FAIL(error, -EBUSY, "%s admits one process at a time, so it is measured only on request",
                        gpu->pci_address);
    int r = hwf_gpu_interference_check(interference, error);
    if (r >= 0)
        r = hwf_accel_attach(device, error);
    gpu->holding_context = r >= 0;
    return r;
}

int hwf_gpu_session_start(struct hwf_gpu_session *ret, const struct hwf_operation *call, struct hwf_error *error)
{
    bool yielding = json_is_true(json_object_get(call->arguments, "yielding"));

    int r = hwf_accel_read_accelerator(call, &ret->accelerator, error);
    if (r < 0)
        return r;
    move_near(ret->accelerator.cpus);
    ret->interference = hwf_gpu_interference_start(call, &ret->accelerator, yielding);
    r = hwf_gpu_interference_check(&ret->interference, error);
    if (r >= 0)
        r = hwf_accel_open(&ret->accelerator, &ret->device, error);
    return r < 0 ? r : hwf_gpu_session_attach(ret, &ret->interference.own, ret->device, error);
}

void hwf_gpu_session_end(struct hwf_gpu_session *session)
{
    hwf_accel_freep(&session->device);
    hwf_gpu_interference_end(&session->interference);
    hwf_accelerator_clear(&session->accelerator);
}
