#include "base/thread.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/macros.h"

/* Of a pinned thread. Small, since hundreds of default stacks would exhaust a 32-bit address space or a limit on it. */
#define STACK_BYTES ((size_t)256 * 1024)

static void free_set(cpu_set_t **set)
{
    CPU_FREE(*set);
}

static cpu_set_t *set_of(int cpu)
{
    cpu_set_t *set = CPU_ALLOC(cpu + 1);

    if (set) {
        CPU_ZERO_S(CPU_ALLOC_SIZE(cpu + 1), set);
        CPU_SET_S(cpu, CPU_ALLOC_SIZE(cpu + 1), set);
    }
    return set;
}

int hwf_thread_start(pthread_t *ret, int cpu, void *(*run)(void *), void *userdata)
{
    HWF_CLEANUP(free_set) cpu_set_t *set = set_of(HWF_MAX(cpu, 0));
    pthread_attr_t attributes;
    sigset_t all, before;

    if (!set || pthread_attr_init(&attributes) != 0)
        return -ENOMEM;
    if (cpu >= 0)
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int r = cpu < 0 ? 0 : pthread_attr_setaffinity_np(&attributes, CPU_ALLOC_SIZE(cpu + 1), set);

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (r == 0)
        r = pthread_create(ret, &attributes, run, userdata);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -r;
}

int hwf_thread_pin(pthread_t thread, int cpu)
{
    HWF_CLEANUP(free_set) cpu_set_t *set = set_of(cpu);

    return set ? -pthread_setaffinity_np(thread, CPU_ALLOC_SIZE(cpu + 1), set) : -ENOMEM;
}

void hwf_thread_sleep_while(atomic_uint *flag)
{
    for (unsigned value; (value = atomic_load(flag)) != 0;)
        syscall(SYS_futex, flag, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

void hwf_thread_wake_all(atomic_uint *flag)
{
    syscall(SYS_futex, flag, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

bool hwf_thread_may_leave_idle(void)
{
    struct rlimit limit;

    errno = 0;
    int nice = getpriority(PRIO_PROCESS, 0);
    if (errno != 0 || nice <= PRIO_MIN)
        return false;
    if (getrlimit(RLIMIT_NICE, &limit) == 0 && limit.rlim_cur >= (rlim_t)(PRIO_MAX - nice))
        return true;

    /* Only trying tells whether CAP_SYS_NICE counts: in a user namespace it is held, and does not. */
    if (setpriority(PRIO_PROCESS, 0, nice - 1) < 0)
        return false;
    setpriority(PRIO_PROCESS, 0, nice);
    return true;
}

void hwf_thread_set_policy(pthread_t thread, int policy)
{
    pthread_setschedparam(thread, policy, &(struct sched_param){0});
}
