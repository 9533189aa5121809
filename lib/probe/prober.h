/* Runs hwfacts-probe for each back end, and keeps the last good answers. For the loop's thread alone. */
#pragma once

#include <systemd/sd-event.h>

#include "base/setting.h"
#include "model/facts.h"
#include "probe/backends.h"
#include "probe/call.h"

struct hwf_prober;

int hwf_prober_new(const struct hwf_prober_setup *setup, struct hwf_prober **ret);
/* Asks running probes to stop, and waits a moment at most. */
void hwf_prober_free(struct hwf_prober *prober);

/* Called after each discovery. Starts those probes that are due, or all where FORCE is set, and returns at once. */
void hwf_prober_refresh(struct hwf_prober *prober, const struct hwf_facts *discovered, bool force);
/* Has NVML asked at once, as after an Xid. It costs nothing to call often: twice a minute at most, a probe follows. */
void hwf_prober_look_again(struct hwf_prober *prober);
/* While set, no probe starts, and running ones are asked to stop. */
void hwf_prober_inhibit(struct hwf_prober *prober, bool inhibit);
/* Whether each back end has answered or failed at least once, and none is being asked. */
bool hwf_prober_settled(const struct hwf_prober *prober);
/* Whether a back end is being asked, or about to be for a failure that must repeat to count. A command waits on this,
 * since under an inhibit the prober never settles. */
bool hwf_prober_busy(const struct hwf_prober *prober);

/*
 * Joins the answers into FACTS, which hold what discovery found: gpus and opencl.
 * PROBER is NULL for a recorded machine, where nothing is probed.
 */
int hwf_prober_merge(const struct hwf_prober *prober, struct hwf_facts *facts);
