#include "selftest/crash.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

static const int signals[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL};
static struct sigaction previous[NSIG];

static _Thread_local struct {
    bool unblocked;

    volatile uintptr_t begin;
    volatile size_t bytes;
    const void *volatile address;
    sigjmp_buf after_bus_error;

    volatile bool catches_crash;
    volatile int signal;
    sigjmp_buf after_crash;
} guard;

static void on_fault(int number, siginfo_t *info, HWF_UNUSED void *context)
{
    bool from_cpu = info->si_code > 0;

    if (from_cpu && number == SIGBUS && (uintptr_t)info->si_addr - guard.begin < guard.bytes) {
        guard.address = info->si_addr;
        siglongjmp(guard.after_bus_error, 1);
    }
    if (from_cpu && guard.catches_crash) {
        guard.signal = number;
        siglongjmp(guard.after_crash, 1);
    }
    /* A fault comes again on return, so that a core dump shows where it was. */
    sigaction(number, &previous[number], NULL);
    if (!from_cpu)
        raise(number);
}

static void install(void)
{
    for (size_t i = 0; i < HWF_COUNT(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  &previous[signals[i]]);
}

/* A fault whose signal is blocked kills the process. */
static void unblock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sigset_t set;

    if (guard.unblocked)
        return;
    pthread_once(&once, install);
    sigemptyset(&set);
    for (size_t i = 0; i < HWF_COUNT(signals); i++)
        sigaddset(&set, signals[i]);
    guard.unblocked = pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0;
}

const void *hwf_catch_bus_error(const void *begin, size_t bytes, void (*function)(void *userdata), void *userdata)
{
    unblock();
    guard.address = NULL;
    if (sigsetjmp(guard.after_bus_error, 1) == 0) {
        guard.begin = (uintptr_t)begin;
        guard.bytes = bytes;
        function(userdata);
    }
    guard.bytes = 0;
    return guard.address;
}

int hwf_catch_crash(void (*function)(void *userdata), void *userdata)
{
    unblock();
    guard.signal = 0;
    if (sigsetjmp(guard.after_crash, 1) == 0) {
        guard.catches_crash = true;
        function(userdata);
    }
    guard.catches_crash = false;
    guard.bytes = 0;
    return guard.signal;
}
