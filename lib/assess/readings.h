/* Which machine this is, from what any user may read. What each field means stands in its row in readings.c. */
#pragma once

#include "assess/command_line.h"
#include "base/root.h"
#include "model/facts.h"

struct hwf_identity {
    char *hostname;
    char *installation;
    char *cpu_model;
    struct hwf_strings hardware;
};
HWF_DECLARE_RECORD(hwf_identity);

/* Fills zeroed RET. ROOT may be NULL. */
int hwf_identity_read(const struct hwf_root *root, const struct hwf_facts *facts, struct hwf_identity *ret);

/* Unknown while B has neither a name nor a card to compare. A new name, or a new card, is no other machine by itself.
 */
struct hwf_flag hwf_identity_matches(const struct hwf_identity *a, const struct hwf_identity *b);

/* What the checks and the baseline need of the machine besides its facts. It is read with them, and never served. */

struct hwf_readings {
    struct hwf_identity identity;
    struct hwf_strings pci_addresses; /* all that the PCI tree shows */
    bool no_part_has_a_driver;        /* which the facts leave unknown, since a recording may lack the links */
    char *boot_id;
    bool smt_is_off;
    struct hwf_command_line command_line;
    struct hwf_strings between_guests; /* the addresses of parts that have no driver, and are meant for a guest's */
    bool has_gaps;                     /* a file about the boot exists, and could not be read */
    int64_t crash_kernel_bytes;
    double uptime_seconds;              /* 0 where it is unknown, as in most recordings */
    struct hwf_integers throttled_msec; /* since the boot, for each package of the topology */
};

/* Fills zeroed RET, which is to be cleared even after a failure. It waits for files. ROOT may be NULL. */
int hwf_readings_take(const struct hwf_root *root, const struct hwf_facts *facts, struct hwf_readings *ret);
void hwf_readings_clear(struct hwf_readings *readings);

/* Whether the boot is younger than BOOT_TIME_USEC. */
bool hwf_is_booting(const struct hwf_readings *readings, int64_t boot_time_usec);
/* Whether it is too soon after the boot to expect the network to be configured. */
bool hwf_network_is_starting(const struct hwf_readings *readings);

/* When to read the facts again: after USUAL_USEC, or sooner while drivers and ports may be about to come up. */
int64_t hwf_refresh_delay_usec(const struct hwf_readings *readings, const struct hwf_devices *devices,
                               int64_t usual_usec);
