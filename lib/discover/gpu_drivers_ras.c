/* amdgpu's counts of errors. Its file xgmi_error is never read, since reading clears it. */
#include "discover/gpu_drivers.h"
#include "discover/scan.h"

#define RAS SYS_PCI "/%s/ras"
#define COUNT_SUFFIX "_err_count"

enum {
    CORRECTED,
    UNCORRECTED,
    DEFERRED,
    KINDS,
};

struct counts {
    struct hwf_integer of[KINDS];
    bool incomplete;
};

/* The block that a file counts for: "umc" for umc_err_count and aca_umc. Empty for any other file. */
static struct hwf_short_text block_of(const char *file)
{
    const char *aca = hwf_text_after(file, "aca_"), *suffix = strstr(file, COUNT_SUFFIX);

    if (hwf_text_equal(suffix, COUNT_SUFFIX))
        return hwf_format_short("%.*s", (int)(suffix - file), file);
    return hwf_format_short("%s", aca ? aca : "");
}

/* Both files of a block show the same counters, so the higher value counts, and not their sum. */
static struct counts read_block(const struct hwf_root *root, const char *address, const char *block)
{
    static const char *const keys[KINDS] = {"ce", "ue", "de"};
    static const char *const names[][2] = {{"", COUNT_SUFFIX}, {"aca_", ""}};
    struct counts counts = {0};

    for (size_t i = 0; i < HWF_COUNT(names); i++) {
        HWF_AUTO_BUFFER struct hwf_buffer text = {0};
        int r = hwf_root_read(root, &text, RAS "/%s%s%s", address, names[i][0], block, names[i][1]);

        /* A block that the chip cannot query refuses every read. */
        counts.incomplete |= r != -ENOENT && (r != -EINVAL || hwf_text_equal(block, "umc"));
        for (size_t kind = 0; kind < KINDS && r >= 0; kind++) {
            HWF_AUTO_FREE char *value = hwf_find_value(hwf_buffer_text(&text), keys[kind]);
            struct hwf_integer count = hwf_natural(value, 10);

            if (count.known && count.value >= counts.of[kind].value)
                counts.of[kind] = count;
        }
    }
    /* In a reset, the text is "Query currently inaccessible". */
    counts.incomplete &= !counts.of[UNCORRECTED].known;
    return counts;
}

static void add_block(struct counts *total, const struct counts *block)
{
    total->incomplete |= block->incomplete;
    for (size_t kind = 0; kind < KINDS; kind++) {
        total->of[kind].known |= block->of[kind].known;
        if (__builtin_add_overflow(total->of[kind].value, block->of[kind].value, &total->of[kind].value))
            total->of[kind].value = INT64_MAX;
    }
}

/* A part of the blocks can show that there were errors, but not that there were none. */
static struct hwf_integer proven(const struct counts *total, size_t kind)
{
    return !total->incomplete || total->of[kind].value > 0 ? total->of[kind] : (struct hwf_integer){0};
}

static void read_counts(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    HWF_AUTO_STRINGS struct hwf_strings files = hwf_root_list(root, RAS, gpu->pci_address), blocks = {0};
    struct counts total = {0};

    HWF_EACH(file, files)
        if (*block_of(*file).text)
            total.incomplete |= hwf_strings_add(&blocks, block_of(*file).text) < 0;
    hwf_strings_sort(&blocks);
    HWF_EACH(block, blocks) {
        if (block > blocks.items && hwf_text_equal(block[-1], *block))
            continue;

        struct counts counts = read_block(root, gpu->pci_address, *block);
        add_block(&total, &counts);
        if (hwf_text_equal(*block, "umc") && !counts.incomplete)
            gpu->ecc.enabled = hwf_flag(true);
    }
    /* A sum that lacks a block would look like a reset of the counter, and the next like a burst. */
    gpu->ecc.corrected = total.incomplete ? (struct hwf_integer){0} : total.of[CORRECTED];
    gpu->ecc.uncorrected = proven(&total, UNCORRECTED);
    gpu->ecc.deferred = proven(&total, DEFERRED);
}

/* Each line is "0xPAGE : 0xSIZE : STATE": R for retired, P for pending, or F where retiring failed. */
static void read_bad_pages(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    int64_t retired = 0, pending = 0, failed = 0;

    if (hwf_root_read(root, &text, RAS "/gpu_vram_bad_pages", gpu->pci_address) < 0)
        return;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        char *colon = strrchr(line, ':');
        const char *state = hwf_text_trim(colon ? colon + 1 : line);

        if (*state && (!colon || state[1] || !strchr("RPF", *state)))
            return;
        retired += *state == 'R';
        pending += *state == 'P';
        failed += *state == 'F';
    }
    gpu->ecc.retired_pages = hwf_integer(retired);
    gpu->ecc.remap_pending = hwf_flag(pending > 0);
    gpu->ecc.remap_failed = hwf_flag(failed > 0);
}

void hwf_discover_amd_errors(const struct hwf_root *root, struct hwf_gpu *gpu)
{
    read_counts(root, gpu);
    read_bad_pages(root, gpu);
    gpu->pcie_replays = hwf_not_negative(hwf_root_integer(root, SYS_PCI "/%s/pcie_replay_count", gpu->pci_address));
}
