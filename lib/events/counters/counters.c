#include "events/counters/counters.h"

#include <syslog.h>

#include "events/counters/judge.h"
#include "events/counters/link_watch.h"
#include "store/state_file.h"

/* The next process spreads a rise over the time since the last look that was saved. */
#define SAVE_SECONDS 3600

struct hwf_counters {
    struct hwf_counters_setup setup;
    struct hwf_source source;
    struct hwf_link_watch *links;

    struct hwf_state_file file;
    struct hwf_counter_history history;
    struct hwf_events alarms;
    double saved_at;
    bool look_is_wanted; /* and waits for the history */
    bool has_looked;
    bool stopped;
};

struct job {
    const struct hwf_root *root;
    struct hwf_facts facts;
    struct hwf_strings fabric;
    struct hwf_counter_look look;
    int code;
};

static void prepare(void *userdata, void *data)
{
    const struct hwf_counters_setup *setup = &((struct hwf_counters *)userdata)->setup;
    const struct hwf_facts *facts = setup->facts(setup->userdata);
    struct job *job = data;

    job->root = setup->root;
    job->code = facts ? hwf_record_fill(&hwf_devices_record, &job->facts.devices, &facts->devices) : -ENODATA;
    if (job->code >= 0)
        job->code = hwf_record_fill(&hwf_gpus_record, &job->facts.gpus, &facts->gpus);
    HWF_EACH(pattern, *setup->fabric)
        if (job->code >= 0)
            job->code = hwf_strings_add(&job->fabric, *pattern);
}

static void work(void *data)
{
    struct job *job = data;

    if (job->code >= 0)
        job->code = hwf_counter_look_take(job->root, &job->facts, &job->fabric, &job->look);
}

static void clear(void *data)
{
    struct job *job = data;

    hwf_facts_clear(&job->facts);
    hwf_strings_clear(&job->fabric);
    hwf_counter_look_clear(&job->look);
}

/* Returns whether they have changed. */
static bool list_alarms(struct hwf_counters *counters)
{
    HWF_CLEANUP(hwf_events_clear) struct hwf_events alarms = {0};

    if (hwf_counter_history_alarms(&counters->history, &alarms) < 0)
        return false;
    HWF_SWAP(counters->alarms, alarms);
    return alarms.events.count + counters->alarms.events.count > 0 &&
           !hwf_record_equal(&hwf_events_record, &alarms, &counters->alarms);
}

static void on_looked(void *userdata, void *data)
{
    struct hwf_counters *counters = userdata;
    const struct hwf_counters_setup *setup = &counters->setup;
    const struct job *job = data;
    HWF_CLEANUP(hwf_events_clear) struct hwf_events events = {0};

    if (job->code < 0 || job->look.readings.count + counters->history.entries.count == 0)
        return;
    const struct hwf_facts *facts = setup->facts(setup->userdata);
    bool forgave = facts && hwf_counter_history_forgive(&counters->history, &facts->health.silenced);
    int r = hwf_counters_judge(&counters->history, &job->look, setup->logged(setup->userdata),
                               (double)*setup->boot_time_usec / HWF_SECOND, &events);
    bool alarms_changed = list_alarms(counters);
    double unsaved_seconds = counters->history.clock.value - counters->saved_at;

    /* The log first: after a kill between the two writes, it tells which errors were counted already. */
    if (alarms_changed || events.events.count > 0)
        setup->looked(setup->userdata, &events);
    if (r != 0 || forgave || alarms_changed || unsaved_seconds > (counters->has_looked ? SAVE_SECONDS : 1)) {
        counters->saved_at = counters->history.clock.value;
        hwf_state_save(&counters->file);
    } else if (counters->file.unsaved) {
        hwf_state_sync(&counters->file);
    }
    counters->has_looked = true;
}

/* From its first look on, a process goes by its own history, and writes it over that of any other. */
static void on_loaded(void *userdata, void *value, int code, const struct hwf_error *error)
{
    struct hwf_counters *counters = userdata;
    const struct hwf_events none = {0};

    if (counters->has_looked || counters->stopped)
        return;
    if (code < 0 && code != -ENOENT)
        hwf_log(counters->setup.log, LOG_WARNING, "%s; earlier readings of counters are forgotten", error->message);
    if (code >= 0)
        HWF_SWAP(counters->history, *(struct hwf_counter_history *)value);
    counters->saved_at = counters->history.clock.value;
    if (list_alarms(counters))
        counters->setup.looked(counters->setup.userdata, &none);
    if (counters->look_is_wanted)
        hwf_counters_look(counters);
}

/* It waits for the history, unless that file hangs. */
void hwf_counters_look(struct hwf_counters *counters)
{
    if (!counters || counters->stopped)
        return;
    counters->look_is_wanted = counters->file.path && !counters->file.known && counters->file.source.job;
    if (!counters->look_is_wanted)
        hwf_source_run(&counters->source);
}

HWF_DEFINE_CLEANUP(struct hwf_counters *, hwf_counters_free)

int hwf_counters_new(const struct hwf_counters_setup *setup, struct hwf_counters **ret)
{
    static const struct hwf_source_type type = {
        .job_bytes = sizeof(struct job), .prepare = prepare, .work = work, .done = on_looked, .clear = clear};
    HWF_CLEANUP(hwf_counters_freep) struct hwf_counters *counters = calloc(1, sizeof *counters);

    if (!counters)
        return -ENOMEM;
    counters->setup = *setup;
    counters->source =
        (struct hwf_source){.sources = setup->sources, .type = &type, .name = "counters", .userdata = counters};
    counters->file = (struct hwf_state_file){.format = &hwf_counter_history_format,
                                             .store = setup->store,
                                             .log = setup->log,
                                             .value = &counters->history,
                                             .loaded = on_loaded,
                                             .userdata = counters};
    int r = hwf_state_open(&counters->file, setup->sources, "counter_history", NULL);
    if (r < 0)
        return r;
    hwf_state_sync(&counters->file);

    r = setup->follow_links ? hwf_link_watch_new(setup->event, setup->link_changed, setup->userdata, &counters->links)
                            : 0;
    if (r < 0)
        hwf_log(setup->log, LOG_INFO, "cannot follow network links: %s; changes show at the next refresh",
                strerror(-r));
    *ret = HWF_TAKE(counters);
    return 0;
}

void hwf_counters_stop(struct hwf_counters *counters)
{
    if (!counters)
        return;
    counters->stopped = true;
    hwf_source_stop(&counters->source);
    hwf_link_watch_free(HWF_TAKE(counters->links));
}

void hwf_counters_free(struct hwf_counters *counters)
{
    if (!counters)
        return;
    hwf_counters_stop(counters);
    hwf_state_close(&counters->file);
    hwf_counter_history_clear(&counters->history);
    hwf_events_clear(&counters->alarms);
    free(counters);
}

const struct hwf_events *hwf_counters_alarms(const struct hwf_counters *counters)
{
    static const struct hwf_events none;

    return counters ? &counters->alarms : &none;
}
