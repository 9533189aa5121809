#include "calibrate/idle/gate.h"

#include "base/macros.h"
#include "base/units.h"

/* Timers and kernel threads cost each CPU a little, but one busy core must stand out however many there are. */
#define LOAD_PER_CPU 0.001
#define MAX_SCALED_LOAD 0.7

/* Exporters work longer on larger nodes. */
#define BURST_USEC (250 * HWF_MSEC)
#define BURST_PER_CPU_USEC (2 * HWF_MSEC)

/* /proc/stat counts in hundredths of a second, so shorter intervals say little. */
#define MIN_INTERVAL_USEC (100 * HWF_MSEC)
/* A job that has only just started is lost in the mean of a long interval, so the gate opens on a short one. */
#define MAX_LAST_INTERVAL_USEC (500 * HWF_MSEC)
#define MIN_BUSY_INTERVAL_USEC (2 * HWF_SECOND)
#define MAX_INTERVAL_USEC (10 * HWF_SECOND)
#define MAX_STRETCHED_INTERVAL_USEC HWF_MINUTE
/* Beside a job, sampling gets a five-thousandth of one core: 0.02%. */
#define SLEEP_PER_COST 5000

/* /proc/stat samples our workers at the kernel's ticks, so subtracting their exact time leaves so much of it over. */
#define OWN_TIME_ERROR 0.1

#define FIRST_PAUSE_USEC HWF_SECOND
#define MAX_DOUBLINGS 6

static double allowed_load(const struct hwf_gate_rules *rules)
{
    double scaled = HWF_MIN(rules->idle_load + LOAD_PER_CPU * rules->cpus, MAX_SCALED_LOAD);

    return HWF_MAX(rules->idle_load, scaled);
}

int64_t hwf_gate_burst_usec(unsigned cpus)
{
    return BURST_USEC + BURST_PER_CPU_USEC * cpus;
}

static int64_t opens_at_usec(const struct hwf_gate *gate, const struct hwf_gate_rules *rules)
{
    return HWF_MAX(gate->quiet_since_usec + rules->idle_after_usec + rules->stagger_usec, gate->resume_at_usec);
}

static void restart_wait(struct hwf_gate *gate, enum hwf_gate_verdict verdict, int64_t now_usec)
{
    gate->verdict = verdict;
    gate->quiet_since_usec = now_usec;
    gate->excess_usec = 0;
}

/* A leaky bucket: work beyond the idle load fills it, quiet drains it, and only a job makes it run over. */
static bool runs_over(struct hwf_gate *gate, const struct hwf_gate_rules *rules, const struct hwf_gate_sample *sample,
                      int64_t slack_usec)
{
    int64_t used = HWF_MAX(sample->used_usec - gate->last.used_usec, 0);
    int64_t allowed = (int64_t)(allowed_load(rules) * (sample->time_usec - gate->last.time_usec)) + slack_usec;

    gate->excess_usec = HWF_MAX(gate->excess_usec + used - allowed, 0);
    return gate->excess_usec > hwf_gate_burst_usec(rules->cpus);
}

static void weigh(struct hwf_gate *gate, const struct hwf_gate_rules *rules, const struct hwf_gate_sample *sample)
{
    int64_t now = sample->time_usec;
    int64_t elapsed = now - gate->last.time_usec;
    bool waited = now >= opens_at_usec(gate, rules);

    if (runs_over(gate, rules, sample, 0))
        restart_wait(gate, HWF_GATE_BUSY, now);
    else if (gate->excess_usec > 0)
        gate->verdict = gate->verdict == HWF_GATE_BUSY ? HWF_GATE_BUSY : HWF_GATE_SETTLING;
    else
        gate->verdict = waited && elapsed <= MAX_LAST_INTERVAL_USEC ? HWF_GATE_OPEN : HWF_GATE_SETTLING;
}

enum hwf_gate_verdict hwf_gate_update(struct hwf_gate *gate, const struct hwf_gate_rules *rules,
                                      const struct hwf_gate_sample *sample)
{
    if (sample->blocked)
        restart_wait(gate, HWF_GATE_BLOCKED, sample->time_usec);
    else if (!gate->counting)
        restart_wait(gate, HWF_GATE_SETTLING, sample->time_usec);
    else if (sample->time_usec - gate->last.time_usec < MIN_INTERVAL_USEC / 2)
        return gate->verdict;
    else
        weigh(gate, rules, sample);

    gate->counting = !sample->blocked;
    gate->last = *sample;
    return gate->verdict;
}

bool hwf_gate_overloaded(struct hwf_gate *gate, const struct hwf_gate_rules *rules,
                         const struct hwf_gate_sample *sample)
{
    bool over = runs_over(gate, rules, sample, (int64_t)(OWN_TIME_ERROR * (sample->own_usec - gate->last.own_usec)));

    gate->last = *sample;
    return over;
}

void hwf_gate_skip(struct hwf_gate *gate, const struct hwf_gate_sample *sample)
{
    gate->excess_usec = 0;
    gate->last = *sample;
}

void hwf_gate_yielded(struct hwf_gate *gate, const struct hwf_gate_rules *rules, int64_t now_usec)
{
    int64_t first = HWF_MIN(FIRST_PAUSE_USEC, HWF_MAX(rules->idle_after_usec, MIN_INTERVAL_USEC));

    gate->resume_at_usec = now_usec + (first << HWF_MIN(gate->yields, MAX_DOUBLINGS));
    gate->yields++;
    gate->verdict = HWF_GATE_SETTLING;
}

void hwf_gate_progressed(struct hwf_gate *gate)
{
    gate->yields = 0;
}

int64_t hwf_gate_interval_usec(const struct hwf_gate *gate, const struct hwf_gate_rules *rules, int64_t cost_usec)
{
    int64_t interval = HWF_MIN(HWF_MAX(rules->idle_after_usec / 6, MIN_INTERVAL_USEC), MAX_INTERVAL_USEC);

    if (gate->verdict == HWF_GATE_BUSY || gate->verdict == HWF_GATE_BLOCKED) {
        int64_t affordable = HWF_MIN(cost_usec * SLEEP_PER_COST, MAX_STRETCHED_INTERVAL_USEC);
        return HWF_MAX(HWF_MAX(interval, MIN_BUSY_INTERVAL_USEC), affordable);
    }
    int64_t left = opens_at_usec(gate, rules) - gate->last.time_usec;
    if (gate->excess_usec == 0)
        return HWF_MAX(HWF_MIN(left, interval), MIN_INTERVAL_USEC);

    /* Beside steady noise the bucket is empty only now and then, so the next look comes when it could be. */
    int64_t drained = (int64_t)(gate->excess_usec / HWF_MAX(allowed_load(rules), LOAD_PER_CPU));
    return HWF_MIN(HWF_MAX(HWF_MAX(left, drained), MAX_LAST_INTERVAL_USEC / 2), interval);
}
