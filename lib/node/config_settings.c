/* The sections of the configuration, and the settings that belong to no other module. */
#include "node/address.h"
#include "node/config.h"

static int check_address(const char *text, struct hwf_error *error)
{
    struct hwf_address address;

    return hwf_address_parse(text, &address, error);
}

static int check_textfile(const char *text, struct hwf_error *error)
{
    const char *suffix = strrchr(text, '.');

    if (!suffix || strcmp(suffix, ".prom") != 0)
        return HWF_FAIL(error, -EINVAL, "node_exporter would not read '%.200s'; name a file that ends in .prom", text);
    return 0;
}

static const struct hwf_setting server_table[] = {
    {"listen", HWF_SETTING_WORDS, offsetof(struct hwf_server_settings, listen), .check = check_address,
     .help = "Where to listen, beside any sockets from systemd: HOST:PORT or unix:PATH, one or more. With neither, "
             "127.0.0.1:10842 and the control socket. A change needs a restart."},
    /* The maximum keeps within the usual 1,024 descriptors. */
    {"max-connections", HWF_SETTING_INTEGER, offsetof(struct hwf_server_settings, max_connections), "256",
     "The most TCP connections at once. Unix sockets have a share of their own.", .minimum = "1", .maximum = "800"},
    {"request-timeout", HWF_SETTING_DURATION, offsetof(struct hwf_server_settings, request_timeout_usec), "10s",
     "How long a client may take to send a whole request, and again to read the answer.", .minimum = "100ms",
     .maximum = "1h"},
    {"tls-certificate", HWF_SETTING_TEXT, offsetof(struct hwf_server_settings, tls_certificate),
     .help = "A PEM file with the certificate and its chain. With it, every TCP socket speaks HTTPS alone."},
    {"tls-key", HWF_SETTING_TEXT, offsetof(struct hwf_server_settings, tls_key),
     .help = "A PEM file with the certificate's private key."},
    {"tls-client-ca", HWF_SETTING_TEXT, offsetof(struct hwf_server_settings, tls_client_ca),
     .help = "A PEM file of authorities. With it, a client must show a certificate that one of them signed."},
    {0},
};

static const struct hwf_setting node_table[] = {
    {"state-dir", HWF_SETTING_TEXT, offsetof(struct hwf_node_settings, state_directory),
     .help = "Where results and the baseline are kept, in place of /var/lib/hwfactsd. A change needs a restart."},
    {"refresh", HWF_SETTING_DURATION, offsetof(struct hwf_node_settings, refresh_usec), "5min",
     "How often links, error counters and all else that changes without an event are read again.", .minimum = "100ms",
     .maximum = "1d"},
    {"file-timeout", HWF_SETTING_DURATION, offsetof(struct hwf_node_settings, file_timeout_usec), "5s",
     "How long reading or writing one file may take before /health names it and the daemon goes on without it.",
     .minimum = "100ms", .maximum = "1h"},
    {"serial-numbers", HWF_SETTING_SWITCH, offsetof(struct hwf_node_settings, serial_numbers), "no",
     "Whether the serial numbers of the chassis, memory modules, drives and cards are among the facts."},
    {0},
};

static const struct hwf_setting files_table[] = {
    {"textfile", HWF_SETTING_TEXT, offsetof(struct hwf_file_settings, textfile), .check = check_textfile,
     .help = "A file to keep filled with /metrics, for node_exporter's textfile collector."},
    {"nfd", HWF_SETTING_TEXT, offsetof(struct hwf_file_settings, nfd),
     .help = "A file to keep filled with labels, for Node Feature Discovery."},
    {"status", HWF_SETTING_TEXT, offsetof(struct hwf_file_settings, status),
     .help = "A file to keep filled with the status and the critical findings; each change also creates FILE.changed. "
             "By default, status in the runtime directory."},
    {0},
};

const struct hwf_config_section hwf_config_sections[] = {
    {"server", server_table, offsetof(struct hwf_config, server)},
    {"node", node_table, offsetof(struct hwf_config, node)},
    {"calibration", hwf_calibration_settings_table, offsetof(struct hwf_config, calibration)},
    {"test", hwf_test_settings_table, offsetof(struct hwf_config, test)},
    {"probe", hwf_probe_settings_table, offsetof(struct hwf_config, probe)},
    {"health", hwf_health_settings_table, offsetof(struct hwf_config, health)},
    {"events", hwf_event_settings_table, offsetof(struct hwf_config, events)},
    {"export", hwf_export_settings_table, offsetof(struct hwf_config, export)},
    {"files", files_table, offsetof(struct hwf_config, files)},
    {0},
};

static void write_comment(struct hwf_buffer *out, const char *text)
{
    const size_t width = 98;

    while (*text) {
        size_t length = strlen(text);
        const char *space = length > width ? memrchr(text, ' ', width) : NULL;
        if (space)
            length = space - text;
        hwf_buffer_printf(out, "# %.*s\n", (int)length, text);
        text += length + (space != NULL);
    }
}

void hwf_config_write_defaults(struct hwf_buffer *out)
{
    write_comment(out, "The configuration of hwfactsd; see hwfactsd.conf(5). Each setting is shown with its default. "
                       "Files in hwfactsd.conf.d/*.conf override this one, and flags override them. After a change, "
                       "run hwfactsd --check-config and systemctl reload hwfactsd.");
    for (const struct hwf_config_section *section = hwf_config_sections; section->name; section++) {
        hwf_buffer_printf(out, "\n[%s]\n", section->name);
        for (const struct hwf_setting *setting = section->table; setting->key; setting++) {
            hwf_buffer_add(out, setting == section->table ? "" : "\n");
            write_comment(out, setting->help);
            hwf_buffer_printf(out, "#%s =%s%s\n", setting->key, setting->initial ? " " : "",
                              setting->initial ? setting->initial : "");
        }
    }
}
