/* The baseline is never lost or silently replaced: only an operator's word overwrites a file that says otherwise. */
#include "assess/checker_state.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

static bool is_in_memory(const struct hwf_kept_baseline *kept)
{
    return kept->state == HWF_BASELINE_OWN || kept->state == HWF_BASELINE_OF_ANOTHER;
}

static void read_if_changed(struct hwf_kept_baseline *kept)
{
    struct hwf_baseline read = {0};
    struct hwf_error error;

    if (!hwf_keeper_is_behind(&kept->keeper))
        return;
    int r = hwf_state_read_path(&hwf_baseline_file, kept->keeper.path, &read, &error);
    bool is_absent = r == -ENOENT || r == -ENOTDIR;
    bool may_pass = r < 0 && !is_absent && r != -EBADMSG && r != -EPROTONOSUPPORT;

    if (may_pass)
        kept->keeper.stamp.known = false;
    if (kept->state == HWF_BASELINE_OWN && (is_absent || may_pass)) {
        kept->keeper.unsaved |= is_absent;
        return;
    }
    hwf_baseline_clear(&kept->value);
    kept->value = read;
    kept->keeper.unsaved = false;
    kept->state = r >= 0 ? HWF_BASELINE_OF_ANOTHER : is_absent ? HWF_BASELINE_NONE : HWF_BASELINE_UNUSABLE;
    if (r < 0)
        kept->problem = error;
}

static int recognise_machine(struct hwf_kept_baseline *kept, const struct hwf_root *root, const struct hwf_facts *facts)
{
    HWF_CLEANUP(hwf_identity_clear) struct hwf_identity identity = {0};

    if (hwf_identity_read(root, facts, &identity) < 0)
        return -ENOMEM;
    if (hwf_identity_matches(&kept->value.machine, &identity))
        kept->state = HWF_BASELINE_OWN;
    return 0;
}

static int update_in_memory(struct hwf_kept_baseline *kept, const struct hwf_health_checker_setup *setup,
                            const struct hwf_facts *facts, bool settled, struct hwf_time now)
{
    int r = 0;

    read_if_changed(kept);
    if (kept->state == HWF_BASELINE_OF_ANOTHER && recognise_machine(kept, setup->root, facts) < 0)
        return -ENOMEM;

    if (kept->state == HWF_BASELINE_OWN) {
        r = hwf_baseline_join(&kept->value, facts, now);
        kept->keeper.unsaved |= r > 0;
    } else if (kept->state == HWF_BASELINE_NONE && settled) {
        r = hwf_baseline_take(facts, setup->root, false, now, &kept->value);
        if (r < 0)
            return r;
        kept->state = HWF_BASELINE_OWN;
        kept->keeper.unsaved = true;
        if (setup->store)
            hwf_log(setup->log, LOG_INFO, "took the first baseline, of class %s", kept->value.class);
    }
    return r < 0 ? r : 0;
}

int hwf_kept_baseline_update(struct hwf_kept_baseline *kept, const struct hwf_health_checker_setup *setup,
                             const struct hwf_facts *facts, bool settled, struct hwf_time now)
{
    int r = update_in_memory(kept, setup, facts, settled, now);
    if (r < 0 || !kept->keeper.unsaved || !hwf_keeper_lock(&kept->keeper, now))
        return r;

    /* Another process may have written before the lock was ours, and then its file counts. */
    r = update_in_memory(kept, setup, facts, settled, now);
    if (r >= 0 && kept->keeper.unsaved && kept->keeper.stamp.known)
        hwf_keeper_save(&kept->keeper, &kept->value);
    hwf_keeper_unlock(&kept->keeper);
    return r;
}

/* So that an acceptance can be undone. An unreadable file must not displace the last good one: the store keeps it. */
static int keep_previous(const struct hwf_keeper *keeper, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};
    HWF_AUTO_BASELINE struct hwf_baseline old = {0};
    HWF_AUTO_FREE char *copy = hwf_text_format("%s.previous", keeper->path);

    if (!copy)
        return HWF_NO_MEMORY(error);
    if (hwf_store_read(keeper->store, keeper->file, &old, error) < 0)
        return 0;
    int r = hwf_file_read(AT_FDCWD, keeper->path, HWF_STATE_FILE_LIMIT, &content);
    if (r >= 0)
        r = hwf_file_replace(AT_FDCWD, copy, hwf_buffer_text(&content), content.length);
    return r < 0 ? HWF_FAIL(error, r, "cannot keep the old baseline as %s: %s", copy, strerror(-r)) : 0;
}

static int replace_file(struct hwf_keeper *keeper, const struct hwf_baseline *fresh, struct hwf_error *error)
{
    if (!keeper->store)
        return 0;
    int r = hwf_store_lock(keeper->store, error);
    if (r < 0)
        return r;
    r = keep_previous(keeper, error);
    if (r >= 0)
        r = hwf_keeper_write(keeper, fresh, error);
    hwf_store_unlock(keeper->store);
    return r;
}

int hwf_kept_baseline_accept(struct hwf_kept_baseline *kept, const struct hwf_health_checker_setup *setup,
                             const struct hwf_facts *facts, struct hwf_time now, struct hwf_error *error)
{
    struct hwf_baseline fresh = {0};

    /* The time tells one baseline's findings from the next one's, even where the clock stands still. */
    if (is_in_memory(kept) && kept->value.taken_at.usec == now.usec)
        now.usec += HWF_MSEC;
    if (hwf_baseline_take(facts, setup->root, true, now, &fresh) < 0)
        return HWF_NO_MEMORY(error);
    int r = replace_file(&kept->keeper, &fresh, error);
    if (r < 0) {
        hwf_baseline_clear(&fresh);
        return r;
    }
    hwf_baseline_clear(&kept->value);
    kept->value = fresh;
    kept->state = HWF_BASELINE_OWN;
    hwf_log(setup->log, LOG_INFO, "accepted a new baseline, of class %s", fresh.class);
    return 0;
}

void hwf_kept_baseline_report(const struct hwf_kept_baseline *kept, struct hwf_assessment *assessment)
{
    const char *theirs = kept->value.machine.hostname, *ours = assessment->facts->topology.hostname;

    if (kept->state == HWF_BASELINE_UNUSABLE)
        hwf_report(assessment,
                   (struct hwf_report){HWF_BASELINE_UNREADABLE, HWF_STATUS_UNKNOWN, "baseline", json_string("readable"),
                                       json_string("unreadable")},
                   "%s", kept->problem.message);
    else if (kept->state == HWF_BASELINE_OF_ANOTHER)
        hwf_report(assessment,
                   (struct hwf_report){HWF_BASELINE_FOREIGN, HWF_STATUS_UNKNOWN, "baseline", hwf_json_text(ours),
                                       hwf_json_text(theirs)},
                   "the baseline was taken on another machine%s%s, as happens when an image is cloned",
                   theirs ? ", named " : "", theirs ? theirs : "");
}
