/* What the readers of each source share. Only lib/events/kernel includes it. */
#pragma once

#include "events/kernel/reader.h"
#include "events/kernel/scan.h"
#include "model/part.h"

struct hwf_kernel_meaning {
    const char *code;
    enum hwf_event_severity severity;
    enum hwf_remedy remedy;
    const char *text;
};

/* A row of a table that ends with a zeroed one. The first row that matches counts. */
struct hwf_kernel_rule {
    const char *pattern;               /* for hwf_scan_pattern() */
    struct hwf_kernel_meaning meaning; /* without a code, the message is no event */
};

/* NULL where TEXT is NULL or no event. */
const struct hwf_kernel_meaning *hwf_kernel_rules_find(const struct hwf_kernel_rule *rules, const char *text);

/* An event in the making. */
struct hwf_kernel_report {
    const char *source;
    struct hwf_kernel_meaning meaning;
    struct hwf_part_text subject;
    int64_t count;    /* 0 stands for 1 */
    char detail[160]; /* the kernel's own words */
};

/* Subjects of errors whose part the kernel does not name. */
#define HWF_KERNEL_NODE ((struct hwf_part_text){"node"})
#define HWF_KERNEL_MEMORY ((struct hwf_part_text){"memory"})

struct hwf_part_text hwf_kernel_pci_part(enum hwf_part_type type, struct hwf_pci_address address);
/* Writes PIECES, which end with NULL, as far as they fit. In a storm, snprintf() would take most of the time. */
void hwf_kernel_join(char *out, size_t size, const char *const *pieces);
#define HWF_KERNEL_JOIN(array, ...) hwf_kernel_join(array, sizeof(array), (const char *const[]){__VA_ARGS__, NULL})
/* Copies TEXT, which may be NULL, as far as it fits. */
void hwf_kernel_set_detail(struct hwf_kernel_report *report, const char *text);

/* A part that an earlier message named. Zeroed, there is none. */
struct hwf_kernel_mention {
    struct hwf_part_text subject;
    struct hwf_kernel_stamp stamp;
};

struct hwf_kernel_reader {
    hwf_kernel_handler *handler;
    void *userdata;
    struct hwf_xid_override overrides[HWF_XID_MAX + 1];
    struct hwf_kernel_stamp now; /* of the message being read */

    /* All that follows is forgotten at a boot. */
    struct hwf_kernel_context {
        /* A report that the next lines may improve. It stays open to them after a flush has given it. */
        struct hwf_kernel_report open;
        struct hwf_kernel_stamp open_stamp;
        bool open_was_given;

        struct hwf_kernel_mention named_gpu; /* by the first line of a message of three */
        struct hwf_kernel_mention lost_gpu;
        bool lost_gpu_is_critical;
        bool lost_gpu_has_number; /* the same words will follow without it */

        struct hwf_kernel_mention uncorrected_device;
        bool recovery_is_moot; /* its failure would tell nothing new */

        struct hwf_apei_context {
            bool is_from_last_boot;
            bool has_section;
            int severity;
            int section;
            struct hwf_part_text module;
        } apei;
    } context;
};

/* Gives REPORT to the handler, after any open one, which it closes. */
void hwf_kernel_give(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report);
/* The same, but REPORT becomes the open one, and waits for a flush or the next report. */
void hwf_kernel_open(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report);
/* The open report, if it is of SOURCE and recent; else NULL. */
const struct hwf_kernel_report *hwf_kernel_find_open(const struct hwf_kernel_reader *reader, const char *source);
/* REPORT takes the open one's place. Where that was given already, it is given only if it changes the verdict. */
void hwf_kernel_improve(struct hwf_kernel_reader *reader, const struct hwf_kernel_report *report);
void hwf_kernel_close(struct hwf_kernel_reader *reader);

struct hwf_kernel_mention hwf_kernel_mention(const struct hwf_kernel_reader *reader, struct hwf_part_text subject);
bool hwf_kernel_is_recent(const struct hwf_kernel_reader *reader, const struct hwf_kernel_mention *mention,
                          int64_t max_usec);

/* The readers of the sources. TEXT is what follows the prefix in the table of reader.c. */
typedef void hwf_kernel_read(struct hwf_kernel_reader *reader, const char *text);
hwf_kernel_read hwf_read_nvidia, hwf_read_nvswitch, hwf_read_mce, hwf_read_hardware_error, hwf_read_apei,
    hwf_read_apei_line, hwf_read_boot_error, hwf_read_edac, hwf_read_memory_failure, hwf_read_reset_reason,
    hwf_read_nvme, hwf_read_block, hwf_read_drm;

/* The same for "DRIVER ADDRESS: TEXT". Returns whether the message was theirs. */
typedef bool hwf_kernel_read_device(struct hwf_kernel_reader *reader, struct hwf_pci_address address, const char *text);
hwf_kernel_read_device hwf_read_aer, hwf_read_mlx5, hwf_read_amdgpu;
