/* Plays the daemon for a simulated node. */
#include "live.h"

#include "base/text.h"

#define MAX_TOLD 4

static void on_file(void *life)
{
    ((struct life *)life)->read_a_file = true;
}

static void on_recheck(HWF_UNUSED void *life, HWF_UNUSED const struct hwf_result *result)
{
}

static void on_log(HWF_UNUSED void *life, HWF_UNUSED int priority, HWF_UNUSED const char *message)
{
}

void tell(struct life *life, const char *format, ...)
{
    va_list arguments;

    if (!life->tells_story || *life->complaint)
        return;
    va_start(arguments, format);
    hwf_buffer_printf(&life->story, "  boot %d, up %6.0f s: ", life->node.boots, life->node.uptime);
    hwf_buffer_vprintf(&life->story, format, arguments);
    hwf_buffer_add(&life->story, "\n");
    va_end(arguments);
}

void complain(struct life *life, const char *format, ...)
{
    va_list arguments;

    if (*life->complaint)
        return;
    HWF_EACH(finding, life->facts.health.findings)
        if (finding->severity != HWF_STATUS_CRITICAL)
            tell(life, "with %s %s:%s", hwf_status_names[finding->severity], finding->code, finding->subject);
    va_start(arguments, format);
    vsnprintf(life->complaint, sizeof life->complaint, format, arguments);
    va_end(arguments);
}

static char *path_of(const struct life *life, const char *name)
{
    return hwf_text_format("%s/%s", life->directory, name);
}

static void configure(struct life *life, const char *key, const char *value)
{
    struct hwf_error error;

    if (hwf_settings_set(hwf_health_settings_table, &life->settings, key, value, &error) < 0)
        fail_msg("%s", error.message);
}

static void read_files(struct life *life)
{
    hwf_health_checker_refresh(life->checker);
    loop_wait(life->loop);
}

static void start_checker(struct life *life)
{
    static const struct hwf_log log = {on_log, NULL};
    const struct hwf_health_checker_setup setup = {.sources = life->loop->sources,
                                                   .settings = &life->settings,
                                                   .log = &log,
                                                   .store = life->store,
                                                   .recheck = on_recheck,
                                                   .changed = on_file,
                                                   .userdata = life};

    hwf_health_checker_free(life->checker);
    assert_int_equal(hwf_health_checker_new(&setup, &life->checker), 0);
    read_files(life);
}

/* The baseline of a sibling that has booted, was measured and has run a job. */
static void write_reference(struct life *life)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    HWF_CLEANUP(hwf_readings_clear) struct hwf_readings readings = {0};
    HWF_AUTO_BASELINE struct hwf_baseline baseline = {0};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    HWF_AUTO_FREE char *path = path_of(life, "reference.json");
    struct node good = life->reference_is_foreign ? node_new(&life->dice) : node_sibling(&life->node);

    good.other_board = life->reference_is_foreign;
    good.uptime = 3600;
    good.loaded = true;
    node_measure(&good, 1);
    node_show(&good, &facts, &readings);
    assert_int_equal(hwf_baseline_take(&facts, &readings, false, good.now, &baseline), 0);
    assert_int_equal(hwf_state_encode(&hwf_baseline_format, &baseline, &text), 0);
    scratch_write(life->directory, hwf_buffer_text(&text), "reference.json");
    configure(life, "reference", path);
}

void life_begin(struct life *life, const char *directory, struct loop *loop)
{
    life->directory = directory;
    life->loop = loop;
    HWF_AUTO_FREE char *state = path_of(life, "state");
    life->store = life->uses_files ? hwf_store_new(state) : NULL;
    assert_int_equal(hwf_settings_init(hwf_health_settings_table, &life->settings), 0);
    if (life->node.fabric == ROCE)
        configure(life, "fabric", "hsn*");
    if (life->has_reference)
        write_reference(life);
    if (life->tells_story) {
        node_describe(&life->node, &life->story);
        if (life->has_reference)
            tell(life, "its reference is of %s", life->reference_is_foreign ? "another board" : "a sibling");
    }
}

void life_end(struct life *life)
{
    hwf_health_checker_free(life->checker);
    hwf_store_free(life->store);
    free(life->drained_for);
    hwf_settings_clear(hwf_health_settings_table, &life->settings);
    hwf_facts_clear(&life->facts);
    hwf_readings_clear(&life->readings);
    hwf_buffer_clear(&life->story);
    hwf_buffer_clear(&life->last_verdict);
}

/* A verdict is told where its critical findings change. */
static void tell_verdict(struct life *life)
{
    HWF_AUTO_BUFFER struct hwf_buffer verdict = {0};

    HWF_EACH(finding, life->facts.health.findings)
        if (finding->severity == HWF_STATUS_CRITICAL && finding < life->facts.health.findings.items + MAX_TOLD)
            hwf_buffer_printf(&verdict, "\n      %s:%s: %s", finding->code, finding->subject, finding->message);
    if (strcmp(hwf_buffer_text(&verdict), hwf_buffer_text(&life->last_verdict)) != 0)
        tell(life, "=> %s%s", hwf_status_names[life->facts.health.status], hwf_buffer_text(&verdict));
    HWF_SWAP(verdict, life->last_verdict);
}

static void show_node(struct life *life)
{
    struct node *node = &life->node;
    bool fails = node->library_hangs || node->library_mismatch || node->fabric_manager_dead ||
                 (node->make == NVIDIA_SWITCHED && node->uptime < node->fabric_manager_at && library_works(node));

    HWF_EACH(part, node->parts)
        fails |= part->damage.context_fails;
    node->library_failures = fails && !node->probes_pending ? node->library_failures + 1 : 0;
    node->uptime += 1;
    node->now.usec += HWF_SECOND;
    hwf_facts_clear(&life->facts);
    hwf_readings_clear(&life->readings);
    node_show(node, &life->facts, &life->readings);
}

void look(struct life *life)
{
    if (*life->complaint)
        return;
    show_node(life);
    do {
        life->read_a_file = false;
        hwf_health_clear(&life->facts.health);
        assert_int_equal(hwf_health_checker_judge(life->checker, &life->facts, &life->readings,
                                                  !life->node.probes_pending, life->node.now),
                         0);
        loop_wait(life->loop);
    } while (life->read_a_file);
    life->looks++;
    if (life->tells_story)
        tell_verdict(life);
    judge_verdict(life);
}

void let_time_pass(struct life *life, int seconds)
{
    life->node.uptime += seconds;
    life->node.now.usec += seconds * HWF_SECOND;
}

void look_later(struct life *life)
{
    static const int later[] = {30, 300, 300, 3600, 86400, 10 * 86400};
    int seconds =
        life->node.uptime < BOOT_SECONDS ? 20 + pick(&life->dice, 130) : later[pick(&life->dice, HWF_COUNT(later))];

    let_time_pass(life, seconds);
    look(life);
}

void finish_boot(struct life *life)
{
    while (life->node.uptime < BOOT_SECONDS)
        look_later(life);
}

void restart_daemon(struct life *life)
{
    if (life->uses_files || !life->checker)
        start_checker(life);
    life->node.probes_pending = true;
    look(life);
    life->node.probes_pending = false;
    look(life);
}

void reboot(struct life *life)
{
    node_boot(&life->node, &life->dice);
    tell(life, "it boots");
    restart_daemon(life);
}

void lose_state(struct life *life)
{
    char *state = path_of(life, "state");

    hwf_health_checker_free(HWF_TAKE(life->checker));
    scratch_remove(&state);
    node_forget_results(&life->node);
    if (life->phase == FOUND)
        life->phase = FORGOTTEN;
}

void set_reference_away(struct life *life, bool away)
{
    HWF_AUTO_FREE char *here = path_of(life, "reference.json"), *there = path_of(life, "away.json");

    assert_int_equal(away ? rename(here, there) : rename(there, here), 0);
    read_files(life);
}

void run_job(struct life *life)
{
    tell(life, "a job loads the GPUs");
    life->node.loaded = true;
    look_later(life);
    life->node.loaded = false;
}

void calibrate(struct life *life, int times, double share)
{
    tell(life, "it is measured %d times%s", times, share < 1 ? ", disturbed" : "");
    for (int i = 0; i < times; i++)
        node_measure(&life->node, share);
    look(life);
}

void clear_findings(struct life *life)
{
    hwf_health_checker_clear(life->checker, life->fault->codes, life->node.now, NULL);
    loop_wait(life->loop);
}

/* A spare part may have had a life before. */
void replace_part(struct life *life, struct part *part)
{
    bool is_newer =
        part->kind != GPU && pick(&life->dice, 4) == 0 && (life->node.has_slots || !life->node.has_added_card);

    life->node.has_newer_card |= is_newer;
    *part = (struct part){.kind = part->kind,
                          .place = part->place,
                          .serial = ++life->node.last_serial,
                          .newer_model = part->newer_model || is_newer,
                          .cabled = part->cabled,
                          .lifetime_uncorrected = 3 * pick(&life->dice, 2)};
    life->node.parts.items[0].peer_copy = (struct samples){0};
}

void replace_module(struct life *life, int module)
{
    life->node.modules[module] = (struct module){.serial = ++life->node.last_serial};
}
