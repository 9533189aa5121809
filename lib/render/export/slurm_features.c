/* Slurm's features are words that a node has or lacks. They stand in slurm.conf, so only stable facts become one. */
#include "base/cleanup.h"
#include "base/text.h"
#include "match/values.h"
#include "render/export/formats.h"
#include "render/export/labels.h"
#include "render/export/slurm_node.h"

static int add_once(struct hwf_strings *features, const char *feature)
{
    return hwf_strings_contain(features, feature) ? 0 : hwf_strings_add(features, feature);
}

static int add_name(struct hwf_strings *features, const char *prefix, const char *name)
{
    HWF_AUTO_FREE char *folded = hwf_match_fold(name);
    HWF_AUTO_FREE char *ascii = folded ? hwf_label_text(folded, '_', "") : NULL;
    HWF_AUTO_FREE char *feature = ascii ? hwf_text_format("%s%s", prefix, ascii) : NULL;

    if (!feature)
        return -ENOMEM;
    return *ascii ? add_once(features, feature) : 0;
}

/* Unlike GPUs give "A + B", and the node has both. */
static int add_names(struct hwf_strings *features, const char *prefix, const char *names)
{
    for (const char *plus; (plus = strstr(names, " + ")); names = plus + strlen(" + ")) {
        HWF_AUTO_FREE char *name = strndup(names, plus - names);

        if (!name || add_name(features, prefix, name) < 0)
            return -ENOMEM;
    }
    return add_name(features, prefix, names);
}

/* Features cannot be compared, so a node of one level also has those below it. Every node has the first. */
static int add_levels(struct hwf_strings *features, const char *prefix, json_int_t highest)
{
    for (int level = 2; level <= HWF_MIN(highest, 9); level++) {
        HWF_AUTO_FREE char *feature = hwf_text_format("%s%d", prefix, level);

        if (!feature || add_once(features, feature) < 0)
            return -ENOMEM;
    }
    return 0;
}

int hwf_slurm_add_features(struct hwf_slurm_node *node, const struct hwf_facts *facts,
                           const struct hwf_export_settings *settings)
{
    for (const struct hwf_capability *capability = hwf_capabilities; capability->name; capability++) {
        const char *prefix = capability->slurm_prefix;
        if (!prefix)
            continue;

        HWF_AUTO_JSON json_t *value = capability->read(facts, capability);
        if (!value || add_levels(&node->features, prefix, json_integer_value(value)) < 0)
            return -ENOMEM;
        if (json_is_string(value) && add_names(&node->features, prefix, json_string_value(value)) < 0)
            return -ENOMEM;
        HWF_EACH(feature, settings->cpu_features)
            if (hwf_labels_contain(value, *feature) && add_once(&node->features, *feature) < 0)
                return -ENOMEM;
    }
    HWF_EACH(feature, settings->site_features)
        if (add_once(&node->features, *feature) < 0)
            return -ENOMEM;
    return 0;
}
