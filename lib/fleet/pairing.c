/*
 * Which part of a node is which of its class's usual node. Addresses alone do not tell, since the buses after a
 * missing card move up.
 */
#include "base/json.h"
#include "base/text.h"
#include "fleet/member.h"

#define MAX_NAMED_PARTS 8

/* Each pass pairs what the earlier ones left, in the order of the parts. */
enum pass {
    BY_SLOT,
    BY_ADDRESS,
    BY_MODEL,
    BY_KIND,
    PASS_COUNT,
};

struct candidate {
    const struct hwf_member_part *part;
    const char *key[2];
    struct candidate *partner;
};

struct side {
    struct candidate *all;
    struct candidate **free; /* those that take part in this pass */
    size_t count;
    size_t free_count;
};

static void side_clear(struct side *side)
{
    free(side->all);
    free(side->free);
}

static struct side side_of(struct hwf_comparison *comparison, const struct hwf_member *member)
{
    struct side side = {.all = calloc(member->parts.count + 1, sizeof *side.all),
                        .free = calloc(member->parts.count + 1, sizeof(struct candidate *))};

    comparison->failed |= !side.all || !side.free;
    for (; !comparison->failed && side.count < member->parts.count; side.count++)
        side.all[side.count].part = &member->parts.items[side.count];
    return side;
}

static int compare_keys(const struct candidate *a, const struct candidate *b)
{
    int order = (int)a->part->id - (int)b->part->id;

    if (order == 0)
        order = hwf_compare_addresses(a->key[0], b->key[0]);
    return order != 0 ? order : hwf_compare_addresses(a->key[1], b->key[1]);
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = *(struct candidate *const *)first, *b = *(struct candidate *const *)second;
    int order = compare_keys(a, b);

    return order != 0 ? order : hwf_compare_addresses(a, b);
}

static void line_up(struct side *side, enum pass pass)
{
    side->free_count = 0;
    for (struct candidate *candidate = side->all; candidate < side->all + side->count; candidate++) {
        const struct hwf_member_part *part = candidate->part;

        candidate->key[0] = pass == BY_KIND ? part->kind : part->model_id;
        candidate->key[1] = pass == BY_SLOT ? part->slot : pass == BY_ADDRESS ? part->subject : NULL;
        if (!candidate->partner && (pass != BY_SLOT || part->slot))
            side->free[side->free_count++] = candidate;
    }
    if (side->free_count > 1)
        qsort(side->free, side->free_count, sizeof(struct candidate *), compare_candidates);
}

static void pair_up(struct side *a, struct side *b, enum pass pass)
{
    line_up(a, pass);
    line_up(b, pass);
    for (size_t i = 0, k = 0; i < a->free_count && k < b->free_count;) {
        int order = compare_keys(a->free[i], b->free[k]);

        if (order == 0) {
            a->free[i]->partner = b->free[k];
            b->free[k]->partner = a->free[i];
        }
        i += order <= 0;
        k += order >= 0;
    }
}

static void move_traits(struct hwf_comparison *comparison, struct hwf_member *member, const struct side *own)
{
    HWF_AUTO_INDEX struct hwf_index moved = {0};

    for (size_t i = 0; i < own->count; i++)
        if (own->all[i].partner && own->all[i].partner->part->subject != own->all[i].part->subject)
            hwf_index_set(&moved, own->all[i].part->subject, NULL, i);
    HWF_EACH(trait, member->traits) {
        ssize_t i = trait->place ? hwf_index_find(&moved, trait->place, NULL) : -1;

        if (i >= 0)
            trait->place = own->all[i].partner->part->subject;
    }
    comparison->failed |= moved.failed;
}

static void add_presence(struct hwf_comparison *comparison, struct hwf_member *member, const struct candidate *usual,
                         size_t position)
{
    const struct hwf_member_part *should = usual->part, *is = usual->partner ? usual->partner->part : NULL;
    /* The position keeps apart modules that the firmware gives one name. */
    struct hwf_trait trait = {.id = should->id,
                              .name = should->title,
                              .place = should->subject,
                              .detail = hwf_intern_format(comparison, "%zu", position),
                              .subject = is ? is->subject : should->subject,
                              .text = should->model,
                              .number = 1};

    if (!is) {
        trait.text = hwf_intern(comparison, "missing");
        trait.number = 0;
    } else if (is->model_id != should->model_id) {
        trait.text = is->model != should->model ? is->model : is->model_id;
        trait.number = hwf_text_equal(is->kind, "nvme") ? 1 : 0.5;
    }
    hwf_add_trait(comparison, member, trait);
}

static void add_further_parts(struct hwf_comparison *comparison, const struct hwf_member *usual,
                              struct hwf_member *member, const struct side *own)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    const struct hwf_member_part *last = NULL;
    size_t count = 0, named = 0;

    for (const struct candidate *candidate = own->all; candidate < own->all + own->count; candidate++) {
        const struct hwf_member_part *part = candidate->part;

        if (candidate->partner || !usual->lists[part->id])
            continue;
        count++;
        if (named < MAX_NAMED_PARTS && !(last && last->title == part->title && last->model == part->model)) {
            hwf_buffer_joinf(&text, ", ", "%s (%s)", part->title, part->model);
            named++;
        }
        last = part;
    }
    if (count > named)
        hwf_buffer_printf(&text, " and %zu more", count - named);
    hwf_add_trait(comparison, member,
                  (struct hwf_trait){.id = HWF_TRAIT_ADDED_PARTS,
                                     .text = hwf_intern(comparison, count > 0 ? hwf_buffer_text(&text) : "none")});
}

void hwf_pair_parts(struct hwf_comparison *comparison, const struct hwf_member *usual, struct hwf_member *member)
{
    HWF_CLEANUP(side_clear) struct side theirs = side_of(comparison, usual);
    HWF_CLEANUP(side_clear) struct side own = side_of(comparison, member);

    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        if (pass != BY_ADDRESS || member->layout != usual->layout)
            pair_up(&theirs, &own, pass);
    move_traits(comparison, member, &own);
    for (size_t i = 0; i < theirs.count; i++)
        if (member->lists[theirs.all[i].part->id])
            add_presence(comparison, member, &theirs.all[i], i);
    add_further_parts(comparison, usual, member, &own);
}
