/* The configuration: defaults, then the file, then its drop-ins in order of name, then flags. */
#pragma once

#include "assess/settings.h"
#include "base/cleanup.h"
#include "calibrate/settings.h"
#include "calibrate/test/settings.h"
#include "events/settings.h"
#include "probe/backends.h"
#include "render/export/export.h"

#define HWF_CONFIG_FILE_LIMIT HWF_MIB

struct hwf_server_settings {
    struct hwf_strings listen;
    int64_t max_connections;
    int64_t request_timeout_usec;
    char *tls_certificate;
    char *tls_key;
    char *tls_client_ca;
};

struct hwf_node_settings {
    char *state_directory;
    int64_t refresh_usec;
    int64_t file_timeout_usec;
    bool serial_numbers;
};

struct hwf_file_settings {
    char *textfile;
    char *nfd;
    char *status;
};

struct hwf_config {
    struct hwf_server_settings server;
    struct hwf_node_settings node;
    struct hwf_calibration_settings calibration;
    struct hwf_test_settings test;
    struct hwf_probe_settings probe;
    struct hwf_health_settings health;
    struct hwf_event_settings events;
    struct hwf_export_settings export;
    struct hwf_file_settings files;
    struct hwf_strings read_from; /* the files that were read */
};

struct hwf_config_section {
    const char *name;
    const struct hwf_setting *table;
    size_t offset;
};

/* Ended by a zeroed row. */
extern const struct hwf_config_section hwf_config_sections[];

/* A flag that stands for a setting. The strings are borrowed. */
struct hwf_config_flag {
    const char *name;
    const char *section;
    const char *key;
    const char *value;
};

/* What the command line says. It is kept for reloads. */
struct hwf_config_source {
    const char *file;    /* NULL for the default, which need not exist */
    const char *sysroot; /* NULL for the running machine */
    HWF_LIST(struct hwf_config_flag) flags;
};

int hwf_config_source_add(struct hwf_config_source *source, struct hwf_config_flag flag);
void hwf_config_source_clear(struct hwf_config_source *source);

/*
 * Fills zeroed RET, which the caller clears in any case. A mistake is reported with its file and line, or its flag.
 * The state directory comes out filled in, or NULL for a recording that has none.
 */
int hwf_config_load(const struct hwf_config_source *source, struct hwf_config *ret, struct hwf_error *error);
void hwf_config_clear(struct hwf_config *config);

/* Applies the text of one file. NAME is for messages. */
int hwf_config_parse(struct hwf_config *config, const char *name, const char *text, size_t length,
                     struct hwf_error *error);

/* Appends a file that explains every setting and changes none. */
void hwf_config_write_defaults(struct hwf_buffer *out);
