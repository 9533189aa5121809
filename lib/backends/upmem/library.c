#include "backends/upmem/library.h"

#include <libgen.h>

#include "base/cleanup.h"
#include "base/text.h"

#define PROGRAM_NAME "hwfacts-reduce.dpu"
#define METER_NAME "hwfacts-dpu-energy.so"

/* A rank's id has the kind of its back end above the number that sysfs shows. */
#define RANK_NUMBER_BITS 12
#define SIMULATOR_BACKEND 0
/* Our own log is one line. Thousands of them must fit in one answer. */
#define MAX_LOG_BYTES 200

#define EACH_DPU(each, dpus) \
    for (struct hwf_dpu_iterator each = (dpus)->api.dpu_set_dpu_iterator_from(&(dpus)->set); \
         (each).has_next && (each).count < (dpus)->count; (dpus)->api.dpu_set_dpu_iterator_next(&(each)))

static const struct hwf_symbol symbols[] = {
    HWF_REQUIRED(hwf_dpu, dpu_alloc),
    HWF_REQUIRED(hwf_dpu, dpu_free),
    HWF_REQUIRED(hwf_dpu, dpu_get_nr_dpus),
    HWF_REQUIRED(hwf_dpu, dpu_load),
    HWF_REQUIRED(hwf_dpu, dpu_prepare_xfer),
    HWF_REQUIRED(hwf_dpu, dpu_push_xfer),
    HWF_REQUIRED(hwf_dpu, dpu_launch),
    HWF_REQUIRED(hwf_dpu, dpu_set_dpu_iterator_from),
    HWF_REQUIRED(hwf_dpu, dpu_set_dpu_iterator_next),
    HWF_OPTIONAL(hwf_dpu, dpu_error_to_string),
    HWF_OPTIONAL(hwf_dpu, dpu_log_read),
    HWF_OPTIONAL(hwf_dpu, dpu_from_set),
    HWF_OPTIONAL(hwf_dpu, dpu_get_rank),
    HWF_OPTIONAL(hwf_dpu, dpu_get_rank_id),
    HWF_OPTIONAL(hwf_dpu, dpu_get_rank_numa_node),
    {0},
};

static const struct hwf_symbol meter_symbols[] = {
    HWF_REQUIRED(hwf_dpus, hwf_dpu_energy_stop),
    HWF_REQUIRED(hwf_dpus, hwf_dpu_energy_start),
    {0},
};

int hwf_dpus_open(struct hwf_dpus *dpus, struct hwf_error *error)
{
    /* The soname holds the SDK's release, so only the plain link is the same everywhere. */
    static const char *const names[] = {"libdpu.so", NULL};

    int r = hwf_library_open(names, &dpus->api.library, error);
    return r < 0 ? r : hwf_library_bind(dpus->api.library, symbols, &dpus->api, error);
}

static char *beside(const char *path, const char *name)
{
    HWF_AUTO_FREE char *copy = path ? strdup(path) : NULL;

    return copy ? hwf_text_format("%s/%s", dirname(copy), name) : NULL;
}

/* In a build folder it lies beside the probe. */
static char *default_program(void)
{
    HWF_AUTO_FREE char *probe = realpath("/proc/self/exe", NULL);
    HWF_AUTO_FREE char *built = beside(probe, PROGRAM_NAME);

    return built && access(built, F_OK) == 0 ? HWF_TAKE(built) : strdup(HWF_DPU_DIRECTORY "/" PROGRAM_NAME);
}

int hwf_dpus_find_program(struct hwf_dpus *dpus, const char *given, char **ret_path, struct hwf_error *error)
{
    HWF_AUTO_FREE char *path = given ? strdup(given) : default_program();
    HWF_AUTO_FREE char *meter_path = beside(path, METER_NAME);
    void *meter;

    if (!path || !meter_path)
        return HWF_NO_MEMORY(error);
    if (access(path, R_OK) < 0)
        return HWF_FAIL(error, -errno,
                        "cannot read the DPUs' program %s: %m; build hwfacts where the UPMEM SDK is on the PATH, and "
                        "install that or name its " PROGRAM_NAME " with --program",
                        path);
    if (hwf_library_open((const char *const[]){meter_path, NULL}, &meter, NULL) >= 0)
        hwf_library_bind(meter, meter_symbols, dpus, NULL);
    *ret_path = HWF_TAKE(path);
    return 0;
}

int hwf_dpus_check(const struct hwf_dpus *dpus, int code, const char *function, struct hwf_error *error)
{
    if (code == 0)
        return 0;
    /* Only some releases give a string to free, and the probe ends after a failure anyway. */
    const char *text = dpus->api.dpu_error_to_string ? dpus->api.dpu_error_to_string(code) : NULL;
    return HWF_FAIL(error, -EIO, "%s failed with error %d: %.200s", function, code, text ? text : "unknown");
}

static void *rank_of(const struct hwf_dpus *dpus, struct hwf_dpu_set dpu)
{
    if (!dpus->api.dpu_from_set || !dpus->api.dpu_get_rank || !dpus->api.dpu_get_rank_id)
        return NULL;
    return dpus->api.dpu_get_rank(dpus->api.dpu_from_set(dpu));
}

static int refuse_simulator(struct hwf_dpus *dpus, struct hwf_error *error)
{
    void *rank = rank_of(dpus, dpus->api.dpu_set_dpu_iterator_from(&dpus->set).next);

    if (rank && dpus->api.dpu_get_rank_id(rank) >> RANK_NUMBER_BITS == SIMULATOR_BACKEND)
        return HWF_FAIL(error, -ENODEV, "libdpu gave simulated DPUs, whose times say nothing about this machine");
    return 0;
}

int hwf_dpus_take(struct hwf_dpus *dpus, uint32_t count, struct hwf_error *error)
{
    uint32_t taken = 0;

    /* Without this profile, the library falls back to its simulator. */
    int code = dpus->api.dpu_alloc(count ? count : HWF_DPU_ALLOCATE_ALL, "backend=hw", &dpus->set);
    if (code == HWF_DPU_ERR_ALLOCATION && count)
        return HWF_FAIL(error, -ENODEV, "there are fewer than %u free DPUs", count);
    if (code == HWF_DPU_ERR_ALLOCATION)
        return HWF_FAIL(error, -ENODEV, "there is no free rank of DPUs");
    if (code != 0)
        return hwf_dpus_check(dpus, code, "dpu_alloc", error);

    int r = hwf_dpus_check(dpus, dpus->api.dpu_get_nr_dpus(dpus->set, &taken), "dpu_get_nr_dpus", error);
    if (r >= 0 && (taken == 0 || taken > UINT16_MAX || (count && taken != count)))
        r = HWF_FAIL(error, -EBADMSG, "libdpu says that it gave %u DPUs", taken);
    if (r >= 0)
        r = refuse_simulator(dpus, error);
    if (r < 0)
        dpus->api.dpu_free(dpus->set);
    else
        dpus->count = taken;
    return r;
}

int hwf_dpus_give_back(struct hwf_dpus *dpus, struct hwf_error *error)
{
    if (dpus->count == 0)
        return 0;
    dpus->count = 0;
    return hwf_dpus_check(dpus, dpus->api.dpu_free(dpus->set), "dpu_free", error);
}

int hwf_dpus_transfer(struct hwf_dpus *dpus, int direction, const char *symbol, void *host, size_t bytes,
                      struct hwf_error *error)
{
    EACH_DPU(dpu, dpus) {
        int code = dpus->api.dpu_prepare_xfer(dpu.next, (char *)host + dpu.count * bytes);
        if (code != 0)
            return hwf_dpus_check(dpus, code, "dpu_prepare_xfer", error);
    }
    int code = dpus->api.dpu_push_xfer(dpus->set, direction, symbol, 0, bytes, HWF_DPU_XFER_DEFAULT);
    return hwf_dpus_check(dpus, code, "dpu_push_xfer", error);
}

int hwf_dpus_describe_ranks(struct hwf_dpus *dpus, struct hwf_pim_run *run)
{
    struct hwf_used_rank *described = NULL;
    void *previous = NULL;

    EACH_DPU(dpu, dpus) {
        void *rank = rank_of(dpus, dpu.next);
        if (!rank)
            return 0;
        if (rank != previous) {
            int node = dpus->api.dpu_get_rank_numa_node ? dpus->api.dpu_get_rank_numa_node(rank) : -1;
            if (!(described = HWF_LIST_ADD(run->ranks)))
                return -ENOMEM;
            described->id = dpus->api.dpu_get_rank_id(rank) % (1 << RANK_NUMBER_BITS);
            described->numa_node = node >= 0 ? hwf_integer(node) : (struct hwf_integer){0};
        }
        described->working_dpus++;
        previous = rank;
    }
    return 0;
}

static int read_log(const struct hwf_dpus *dpus, struct hwf_dpu_set dpu, struct hwf_strings *logs,
                    struct hwf_error *error)
{
    HWF_AUTO_FREE char *log = NULL;
    size_t length = 0;

    FILE *stream = open_memstream(&log, &length);
    if (!stream)
        return HWF_NO_MEMORY(error);
    int code = dpus->api.dpu_log_read(dpu, stream);
    if (fclose(stream) != 0)
        return HWF_NO_MEMORY(error);
    if (code != 0)
        return hwf_dpus_check(dpus, code, "dpu_log_read", error);
    log[HWF_MIN(length, MAX_LOG_BYTES)] = '\0';
    return hwf_strings_add(logs, hwf_text_trim(log)) < 0 ? HWF_NO_MEMORY(error) : 0;
}

int hwf_dpus_read_logs(struct hwf_dpus *dpus, struct hwf_strings *logs, struct hwf_error *error)
{
    if (!dpus->api.dpu_log_read)
        return HWF_FAIL(error, -ENOSYS, "this libdpu has no dpu_log_read; leave --logs out");
    EACH_DPU(dpu, dpus) {
        int r = read_log(dpus, dpu.next, logs, error);
        if (r < 0)
            return r;
    }
    return 0;
}
