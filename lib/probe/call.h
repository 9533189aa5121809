/* Has hwfacts-probe run one operation of a back end (see lib/probe/operation.h). For the loop's thread alone. */
#pragma once

#include "base/units.h"
#include "model/gpus.h"
#include "probe/backends.h"
#include "probe/protocol.h"

struct hwf_probe_outcome {
    enum hwf_backend_status status; /* never pending */
    int code;                       /* 0, what the operation returned, -ETIMEDOUT, -ECANCELED at an inhibit, or -EIO */
    const char *detail;             /* one printable line; NULL where all went well */
    const json_t *last_answer;      /* NULL where there was none */
    bool completed;                 /* the operation returned, well or not */
    int64_t cpu_usec;               /* that the probe used */
    const json_t *errors;           /* as the probe told them; may be NULL, or of any shape */
    bool crashed;
};

/* The callbacks come from the loop, never from within a call to the prober. What they are given is only lent. */
struct hwf_probe_request {
    const char *backend; /* nvml, cuda, hip, opencl, upmem, or host, which loads no library */
    const char *operation;
    const json_t *arguments; /* an object of at most 100 kB, or NULL */
    /* The longest wait, once it has its turn, for each answer and for the end. 0 means the configured timeout. */
    int64_t timeout_usec;
    /* For each answer as it comes, which may be of any shape. It may cancel the call. May be NULL. */
    void (*answer)(void *userdata, const json_t *answer);
    /* Once, unless the call was cancelled or the prober freed. The call is gone by then; it may start another. */
    void (*done)(void *userdata, const struct hwf_probe_outcome *outcome);
    void *userdata;

    const char *device; /* where set, it takes turns with the calls for that device alone, not those of its back end */
};

struct hwf_prober;
struct hwf_probe_call;

/*
 * Copies REQUEST. A back end has one probe at a time, so the call waits for those before it to be gone.
 * Returns -EPERM while probes are inhibited. RET_CALL may be NULL.
 */
int hwf_prober_call(struct hwf_prober *prober, const struct hwf_probe_request *request,
                    struct hwf_probe_call **ret_call, struct hwf_error *error);

/* Keeps how a measurement on the GPU at PCI_ADDRESS ended. Returns its error's count where that tells of the node, else
 * 0. */
int64_t hwf_prober_note_measurement(struct hwf_prober *prober, const char *backend, const char *pci_address,
                                    const struct hwf_probe_outcome *outcome);

/* Asks the probe to stop, and frees CALL, which may be NULL. No callback follows. */
void hwf_probe_call_cancel(struct hwf_probe_call *call);

/* The calls to one back end, which take turns: no probe starts while the one before it lives. */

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
