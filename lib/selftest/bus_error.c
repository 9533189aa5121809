#include "selftest/bus_error.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

static struct sigaction previous;

static _Thread_local struct {
    bool unblocked;
    volatile uintptr_t begin;
    volatile size_t bytes;
    const void *volatile address;
    sigjmp_buf exit;
} guard;

static void on_bus_error(int number, siginfo_t *info, __attribute__((unused)) void *context)
{
    if (info->si_code > 0 && (uintptr_t)info->si_addr - guard.begin < guard.bytes) {
        guard.address = info->si_addr;
        siglongjmp(guard.exit, 1);
    }
    sigaction(number, &previous, NULL);
    raise(number);
}

static void install(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, &previous);
}

/* A fault whose signal is blocked kills the process. */
static void unblock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sigset_t set;

    pthread_once(&once, install);
    sigemptyset(&set);
    sigaddset(&set, SIGBUS);
    guard.unblocked = pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0;
}

const void *hwf_catch_bus_error(const void *begin, size_t bytes, void (*function)(void *userdata), void *userdata)
{
    if (!guard.unblocked)
        unblock();
    guard.address = NULL;
    if (sigsetjmp(guard.exit, 1) == 0) {
        guard.begin = (uintptr_t)begin;
        guard.bytes = bytes;
        function(userdata);
    }
    guard.bytes = 0;
    return guard.address;
}
