/* Threads, and their place in the kernel's scheduler. */
#pragma once

#include <hwloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Starts a thread on CPU, or anywhere if that is negative, with all signals blocked, so that they reach the loop.
 * -EINVAL for a CPU that is not ours. */
int hwf_thread_start(pthread_t *ret, int cpu, void *(*run)(void *), void *userdata);
int hwf_thread_pin(pthread_t thread, int cpu);

/* Sleeps until FLAG is 0 and hwf_thread_wake_all() is called. Neither takes a lock that a starved thread could hold. */
void hwf_thread_sleep_while(atomic_uint *flag);
void hwf_thread_wake_all(atomic_uint *flag);

/* Whether a thread that the calling one starts could be taken out of SCHED_IDLE again. */
bool hwf_thread_may_leave_idle(void);
/* One of the policies without a priority. Failure is harmless: priority is not what protects a job. */
void hwf_thread_set_policy(pthread_t thread, int policy);
