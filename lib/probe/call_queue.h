/* The calls to one back end, which take turns: no probe starts while the one before it lives. */
#pragma once

#include "probe/call.h"
#include "probe/settings.h"

struct hwf_call_queue;

/* SETUP and PROGRAM outlive the queue. A program in the settings goes before PROGRAM. NULL without memory. */
struct hwf_call_queue *hwf_call_queue_new(const struct hwf_prober_setup *setup, const char *program);
/* Drops all calls without a word, and asks the probe to stop. */
void hwf_call_queue_abandon(struct hwf_call_queue *queue);
/* Waits for an abandoned probe until DEADLINE_USEC on the monotonic clock. */
void hwf_call_queue_free(struct hwf_call_queue *queue, int64_t deadline_usec);

int hwf_call_queue_add(struct hwf_call_queue *queue, const struct hwf_probe_request *request,
                       struct hwf_probe_call **ret_call);
/* Asks the probe to stop. Each call then ends with -ECANCELED and REASON, which is never freed. */
void hwf_call_queue_interrupt(struct hwf_call_queue *queue, const char *reason);
