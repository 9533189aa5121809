/* What jobs ask for, as one flat document, and queries against it. */
#pragma once

#include "base/units.h"
#include "model/facts.h"

enum hwf_capability_type {
    HWF_CAPABILITY_COUNT,
    HWF_CAPABILITY_SIZE,
    HWF_CAPABILITY_FLOPS,
    HWF_CAPABILITY_BANDWIDTH,
    HWF_CAPABILITY_BIT_RATE,
    HWF_CAPABILITY_FREQUENCY,
    HWF_CAPABILITY_LATENCY,
    HWF_CAPABILITY_POWER,
    HWF_CAPABILITY_TRANSFER_RATE,
    /* The types above are numbers. */
    HWF_CAPABILITY_VERSION,
    HWF_CAPABILITY_TEXT,
    HWF_CAPABILITY_WORDS,
    HWF_CAPABILITY_SWITCH,
};

struct hwf_capability {
    const char *name;
    enum hwf_capability_type type;
    /* A new value, null where unknown. NULL without memory. */
    json_t *(*read)(const struct hwf_facts *facts, const struct hwf_capability *capability);
    size_t offset; /* for READ */
    const char *help;
    const char *aliases[2];     /* further names in a query */
    const char *label;          /* its name for schedulers, with the unit of its type there; NULL keeps it from them */
    const char *slurm_prefix;   /* where set, the value behind this prefix is one of Slurm's features */
    const char *benchmark;      /* for a measured figure, the name of its results */
    const char *const *choices; /* ended by NULL; where set, any other value in a query is a mistake */
};

/* Ended by a zeroed row. */
extern const struct hwf_capability hwf_capabilities[];

static inline bool hwf_capability_is_number(const struct hwf_capability *capability)
{
    return capability->type < HWF_CAPABILITY_VERSION;
}

/* The row with that name or alias; else NULL, with a message that suggests the nearest name or lists them all. */
const struct hwf_capability *hwf_capability_find(const char *name, struct hwf_error *error);
/* A new string with VALUE for people, like "256 GiB" or "unknown". */
char *hwf_capability_format(const struct hwf_capability *capability, const json_t *value);

/* A new object, without schema_version. NULL without memory. */
json_t *hwf_capabilities_to_json(const struct hwf_facts *facts);
/* A new object: the "properties" of that document's JSON schema. */
json_t *hwf_capabilities_schema(void);

#define HWF_MATCH_LIMIT_BYTES 2048

/* Gives a new {match, terms[{term, actual, holds}]}, or -EINVAL with a message for a wrong query. */
int hwf_match(const struct hwf_facts *facts, const char *query, json_t **ret, struct hwf_error *error);
/* A new string that tells people what the node has, for one of those terms. */
char *hwf_match_explain(const char *term, const json_t *actual);
