/* NVLink and XGMI. A link has two ends, so a GPU that leaves takes some of its peers' links with it. */
#include <inttypes.h>

#include "assess/checks/check.h"
#include "assess/links.h"
#include "base/text.h"

static const char *link_name(const struct hwf_gpu *gpu)
{
    return hwf_text_equal(gpu->vendor, "amd") ? "XGMI links" : "NVLinks";
}

static bool is_away(const struct hwf_gpu *was, const struct hwf_gpu *is)
{
    return !is || hwf_gpu_is_out_of_use(is) || (was->driver && !is->driver && !is->active_links.known) ||
           hwf_gpu_counts_links_otherwise(was, is);
}

/* Where the peers are unknown, the links are taken to be spread evenly over them. */
static int64_t links_to_absent_peers(const struct hwf_gpu *was, struct hwf_index *away, size_t away_count, size_t count)
{
    int64_t links = 0;

    if (was->peers.count == 0 && count > 1)
        return (int64_t)ceil((double)was->active_links.value * (double)away_count / (double)(count - 1));
    HWF_EACH(peer, was->peers)
        if (peer->pci_address && hwf_index_find(away, peer->pci_address, NULL) >= 0)
            links += peer->links.known ? HWF_MIN(peer->links.value, was->active_links.value) : 1;
    return links;
}

static void compare_links(struct hwf_assessment *assessment, const struct hwf_gpu *was, const struct hwf_gpu *is,
                          int64_t excused)
{
    struct hwf_part_text subject = hwf_part_named(HWF_PART_GPU, is->pci_address);
    int64_t expected = was->active_links.value, actual = is->active_links.value;

    if (is->active_links.known && actual >= expected)
        return;
    if (!is->active_links.known || is_away(was, is) || actual >= expected - excused)
        hwf_keep(assessment, HWF_GPU_LINK_DEGRADED, subject.text);
    else
        hwf_report(assessment, HWF_GPU_LINK_DEGRADED,
                   hwf_critical_after_boot(assessment, HWF_GPU_LINK_DEGRADED, subject.text), subject.text,
                   json_integer(expected), json_integer(actual), "%s has %" PRId64 " %s up, and %s has %" PRId64,
                   hwf_describe_gpu(is).text, actual, link_name(is), assessment->origin, expected);
}

static const struct hwf_gpu *partner_of(const struct hwf_assessment *assessment, size_t index)
{
    ssize_t partner = assessment->pairs->gpus[index];

    return partner < 0 ? NULL : &assessment->facts->gpus.gpus.items[partner];
}

/* A look that cannot read its registers does not show that it is back. */
static bool is_still_lost(struct hwf_assessment *assessment, const struct hwf_gpu *gpu)
{
    return !gpu->active_links.known &&
           hwf_earlier(assessment, HWF_GPU_MISSING, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text);
}

void hwf_compare_gpu_links(struct hwf_assessment *assessment)
{
    const struct hwf_gpus *expected = &assessment->expected->gpus;
    HWF_AUTO_INDEX struct hwf_index away = {0};
    size_t away_count = 0, linked = 0;

    for (size_t i = 0; i < expected->gpus.count; i++) {
        const struct hwf_gpu *was = &expected->gpus.items[i], *is = partner_of(assessment, i);

        linked += was->active_links.value > 0;
        if (was->active_links.value > 0 && (is_away(was, is) || is_still_lost(assessment, is))) {
            hwf_index_set(&away, was->pci_address, NULL, 0);
            away_count++;
        }
    }
    for (size_t i = 0; i < expected->gpus.count; i++) {
        const struct hwf_gpu *was = &expected->gpus.items[i], *is = partner_of(assessment, i);

        if (is && (!was->pci_id || !is->pci_id || strcmp(was->pci_id, is->pci_id) == 0))
            compare_links(assessment, was, is, links_to_absent_peers(was, &away, away_count, linked));
    }
    assessment->failed |= away.failed;
}

/* The GPUs of one model, as one of them sees them. */
struct like_gpus {
    size_t count;
    size_t with_most;
    int64_t most_links;
    bool any_is_away;
};

static struct like_gpus find_like_gpus(const struct hwf_gpus *gpus, const struct hwf_gpu *gpu)
{
    struct like_gpus like = {0};

    HWF_EACH(other, gpus->gpus) {
        if (!hwf_text_equal(other->pci_id, gpu->pci_id))
            continue;
        like.count++;
        like.any_is_away |= is_away(gpu, other) || !other->active_links.known;
        if (other->active_links.value > like.most_links)
            like = (struct like_gpus){like.count, 0, other->active_links.value, like.any_is_away};
        like.with_most += other->active_links.value == like.most_links;
    }
    return like;
}

static bool is_switched(const struct hwf_gpus *gpus, const struct hwf_gpu *gpu)
{
    HWF_EACH(other, gpus->gpus)
        HWF_EACH(peer, other->peers)
            if (hwf_text_equal(other->pci_id, gpu->pci_id) && !peer->pci_address)
                return true;
    return false;
}

/* Bridges join GPUs in pairs, so some may lack them by design, but never a single one of an even number. */
static void check_against_like_gpus(struct hwf_assessment *assessment, const struct hwf_gpu *gpu, const char *subject)
{
    const struct hwf_finding *earlier = hwf_earlier(assessment, HWF_GPU_LINK_DEGRADED, subject);
    struct like_gpus like = find_like_gpus(&assessment->facts->gpus, gpu);

    if (earlier && (!gpu->active_links.known || (json_is_integer(earlier->expected) && !earlier->basis &&
                                                 gpu->active_links.value < json_integer_value(earlier->expected))))
        hwf_keep(assessment, HWF_GPU_LINK_DEGRADED, subject);
    if (!gpu->pci_id || !gpu->active_links.known || gpu->active_links.value >= like.most_links || is_away(gpu, gpu) ||
        2 * like.with_most <= like.count || (like.any_is_away && !is_switched(&assessment->facts->gpus, gpu)) ||
        hwf_accepted_gpu(assessment, gpu))
        return;

    bool is_alone = like.with_most == like.count - 1 && like.count % 2 == 0;
    hwf_report(assessment, HWF_GPU_LINK_DEGRADED,
               is_alone ? hwf_critical_after_boot(assessment, HWF_GPU_LINK_DEGRADED, subject) : HWF_STATUS_WARNING,
               subject, json_integer(like.most_links), json_integer(gpu->active_links.value),
               "%s has %" PRId64 " %s up, and other GPUs of its model have %" PRId64, hwf_describe_gpu(gpu).text,
               gpu->active_links.value, link_name(gpu), like.most_links);
}

void hwf_check_gpu_links(struct hwf_assessment *assessment)
{
    HWF_EACH(gpu, assessment->facts->gpus.gpus)
        if (gpu->active_links.known || assessment->earlier->count > 0)
            check_against_like_gpus(assessment, gpu, hwf_part_named(HWF_PART_GPU, gpu->pci_address).text);
}
