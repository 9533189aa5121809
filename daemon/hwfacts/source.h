/* Where the command's answers come from. The functions of cli.h that ask for answers are in source.c. */
#pragma once

#include "node/node.h"
#include "remote.h"
#include "unpack.h"

struct source {
    /* From the command line. */
    struct hwf_config_source config;
    const char *url;
    bool local;

    struct unpacked unpacked;
    bool decided;
    struct remote *remote; /* NULL where the node in this process answers */

    sd_event *event;
    struct hwf_node *node;
    bool probed;
};

void source_clear(struct source *source);
