#include "base/text.h"
#include "probe/accelerators.h"
#include "probe/backends.h"
#include "support/testing.h"

#define ANSWERING "{'name':'cuda','status':'ok'},{'name':'nvml','status':'ok'}"
#define NVIDIA(bus, more) "{'pci_address':'0000:" bus ":00.0','vendor':'nvidia','compute_capability':'9.0'" more "}"
#define AMD(more) "{'pci_address':'0000:63:00.0','vendor':'amd'" more "}"
#define OPENCL_GPU(address) "{'type':'gpu','pci_address':'" address "'}"
#define KFD "sys/class/kfd/kfd/proc"
#define AMD_IN_SYSFS "sys/bus/pci/devices/0000:63:00.0"

static struct hwf_facts machine(const char *gpus, const char *backends, const char *opencl_devices)
{
    return facts_literal("{'gpus':{'gpus':[%s],'backends':[%s]},'opencl':{'platforms':[{'devices':[%s]}]}}", gpus,
                         backends, opencl_devices);
}

/* EXPECTED has "DEVICE/BACKEND>PEER>PEER" for each. */
static void assert_listed(struct hwf_facts facts, const char *expected)
{
    HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators list = {0};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};

    assert_int_equal(hwf_accelerators_list(&facts, &list), 0);
    hwf_facts_clear(&facts);
    HWF_EACH(each, list.devices) {
        if (each->by_name_only)
            continue;
        hwf_buffer_separate(&text, " ");
        hwf_buffer_printf(&text, "%s/%s", each->device, each->backend);
        HWF_EACH(peer, each->peers)
            hwf_buffer_printf(&text, ">%.2s", *peer + strlen("0000:"));
        assert_int_equal(hwf_strings_contain(&each->benchmarks, "peer_copy"), each->peers.count > 0);
    }
    assert_string_equal(hwf_buffer_text(&text), expected);
}

static void a_gpu_is_listed_once_and_by_cuda_where_that_answers(void **state)
{
    const char *opencl = "{'type':'cpu'}," OPENCL_GPU("0000:3b:00.0") "," OPENCL_GPU("0000:63:00.0");

    assert_listed(machine(NVIDIA("3b", "") "," AMD(""), ANSWERING, opencl),
                  "gpu:0000:3b:00.0/cuda gpu:0000:63:00.0/opencl opencl:0.0/opencl");
    assert_listed(machine(NVIDIA("3b", ""), "{'name':'cuda','status':'absent'}", OPENCL_GPU("0000:3b:00.0")),
                  "gpu:0000:3b:00.0/opencl");
    assert_listed(machine(NVIDIA("3b", "") "," AMD(""), "{'name':'cuda','status':'failed'}", ""), "");
}

static void a_slice_never_stands_for_its_gpu(void **state)
{
    assert_listed(machine(NVIDIA("3b", ",'partitions':[{}]"), ANSWERING, ""), "");
    assert_listed(machine(AMD(",'partitions':[{},{}]"), "", OPENCL_GPU("0000:63:00.0") "," OPENCL_GPU("0000:63:00.1")),
                  "opencl:0.0/opencl opencl:0.1/opencl");
}

static void peers_are_those_at_the_end_of_a_link_or_else_the_next_gpu(void **state)
{
    const char *gpus =
        NVIDIA("01", ",'peers':[{'pci_address':'0000:03:00.0'},{'pci_address':'0000:04:00.0'}]") "," NVIDIA(
            "02", ",'peers':[{'type':'nvlink'}]") "," NVIDIA("03", "") "," NVIDIA("04", "");

    assert_listed(machine(gpus, ANSWERING, ""), "gpu:0000:01:00.0/cuda>03>04 gpu:0000:02:00.0/cuda>03 "
                                                "gpu:0000:03:00.0/cuda>04 gpu:0000:04:00.0/cuda>01");
}

static void a_gpu_named_by_its_opencl_number_goes_through_opencl(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts =
        machine(NVIDIA("3b", "") "," AMD(""), ANSWERING, OPENCL_GPU("0000:3b:00.0"));
    HWF_CLEANUP(hwf_accelerator_clear) struct hwf_accelerator found = {0}, missing = {0};
    struct hwf_error error;

    assert_int_equal(hwf_accelerator_find(&facts, "opencl:0.0", &found, &error), 0);
    assert_string_equal(found.backend, "opencl");
    assert_string_equal(found.vendor, "nvidia");
    assert_int_equal(hwf_accelerator_find(&facts, "gpu:63:00.0", &missing, &error), -ENODEV);
    assert_contains(error.message, "neither CUDA nor OpenCL; the accelerators are gpu:0000:3b:00.0");
}

/* "idle", or the reason. */
static struct hwf_error verdict(const char *directory, struct hwf_facts facts)
{
    HWF_CLEANUP(hwf_accelerators_clear) struct hwf_accelerators list = {0};
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    struct hwf_error reason = {""};

    assert_int_equal(hwf_root_open(directory, &root), 0);
    assert_int_equal(hwf_accelerators_list(&facts, &list), 0);
    hwf_facts_clear(&facts);
    return hwf_accelerator_is_idle(root, &list.devices.items[0], &reason) ? (struct hwf_error){"idle"} : reason;
}

#define assert_verdict(directory, facts, words) \
    do { \
        struct hwf_error verdict_ = verdict(directory, facts); \
        assert_contains(verdict_.message, words); \
    } while (0)

static void a_device_that_cannot_be_seen_into_is_not_idle(void **state)
{
    SCRATCH char *empty = scratch_new();

    assert_verdict(empty, machine(NVIDIA("3b", ""), ANSWERING, ""), "idle");
    assert_verdict(empty, machine(NVIDIA("3b", ",'busy':true"), ANSWERING, ""), "is in use");
    assert_verdict(empty, machine(NVIDIA("3b", ""), "{'name':'cuda','status':'ok'}", ""), "cannot see");
    assert_verdict(empty, machine(AMD(""), "", OPENCL_GPU("0000:63:00.0")), "cannot see");
    assert_verdict(empty, machine("", "", "{'type':'accelerator'}"), "cannot see");
    assert_verdict(empty, machine("", "", "{'type':'cpu'}"), "idle");
}

static void an_amd_gpu_is_in_use_by_its_processes_or_its_load_but_is_not_woken(void **state)
{
    SCRATCH char *directory = scratch_new();

    scratch_write(directory, "0\n", KFD "/1/vram_4711");
    assert_verdict(directory, machine(AMD(""), "", OPENCL_GPU("0000:63:00.0")), "idle");
    scratch_write(directory, "40\n", AMD_IN_SYSFS "/gpu_busy_percent");
    assert_verdict(directory, machine(AMD(""), "", OPENCL_GPU("0000:63:00.0")), "is in use");
    scratch_write(directory, "suspended\n", AMD_IN_SYSFS "/power/runtime_status");
    assert_verdict(directory, machine(AMD(""), "", OPENCL_GPU("0000:63:00.0")), "idle");
    scratch_write(directory, "4096\n", KFD "/1/vram_4712");
    assert_verdict(directory, machine(AMD(""), "", OPENCL_GPU("0000:63:00.0")), "is in use");
}

static void we_are_not_among_kfds_other_users_whatever_id_we_have_there(void **state)
{
    SCRATCH char *directory = scratch_new();
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;

    assert_int_equal(hwf_root_open(directory, &root), 0);
    scratch_write(directory, "4096\n", KFD "/%d/vram_1", getpid() + 1);
    assert_false(hwf_kfd_has_other_users(root, true).value);
    assert_true(hwf_kfd_has_other_users(root, false).value);
    scratch_write(directory, "4096\n", KFD "/%d/vram_1", getpid());
    assert_true(hwf_kfd_has_other_users(root, true).value);
}

static void write_kfd_node(const char *directory, int node, int location, const char *id)
{
    HWF_AUTO_FREE char *properties = hwf_text_format("simd_count 8\nlocation_id %d\ndomain 0\n", location);

    scratch_write(directory, properties, KFD "/../topology/nodes/%d/properties", node);
    scratch_write(directory, id, KFD "/../topology/nodes/%d/gpu_id", node);
}

static void a_job_on_another_amd_gpu_leaves_this_one_idle(void **state)
{
    SCRATCH char *directory = scratch_new();
    HWF_AUTO_FREE char *of_our_probe = hwf_text_format("7 (hwfacts-probe) R %d 7", getpid());
    const struct {
        const char *file, *text, *verdict;
    } steps[] = {
        {KFD "/1/vram_13", "4096\n", "idle"},
        {KFD "/1/vram_11", "0\n", "idle"},
        {KFD "/1/queues/0/gpuid", "13", "idle"},
        {KFD "/1/queues/1/gpuid", "12", "is in use"}, /* a partition of it */
        {KFD "/1/queues/1/gpuid", "13", "idle"},
        {KFD "/7/vram_11", "4096\n", "is in use"},
        {"proc/7/stat", "7 (hwfacts-probe) R 4194305 7", "is in use"},
        {"proc/7/stat", of_our_probe, "idle"},
        {KFD "/../topology/nodes/2/gpu_id", "", "is in use"}, /* it cannot be told from the others */
    };

    scratch_write(directory, "0\n", KFD "/1/vram_13");
    write_kfd_node(directory, 1, 0x6300, "11\n");
    write_kfd_node(directory, 2, 0x6301, "12\n");
    write_kfd_node(directory, 3, 0x7300, "13\n");
    for (size_t i = 0; i < HWF_COUNT(steps); i++) {
        scratch_write(directory, steps[i].text, "%s", steps[i].file);
        assert_verdict(directory, machine(AMD(""), "", OPENCL_GPU("0000:63:00.0")), steps[i].verdict);
    }
}

static void whole_amd_gpus_copy_to_their_xgmi_peers(void **state)
{
    const char *gpus =
        AMD(",'peers':[{'pci_address':'0000:83:00.0'}]") ",{'pci_address':'0000:73:00.0','vendor':'amd'}"
                                                         ",{'pci_address':'0000:83:00.0','vendor':'amd'}";
    const char *opencl = OPENCL_GPU("0000:83:00.0") "," OPENCL_GPU("0000:63:00.0") "," OPENCL_GPU("0000:73:00.0");

    assert_listed(machine(gpus, "", opencl),
                  "gpu:0000:63:00.0/opencl>83 gpu:0000:73:00.0/opencl>83 gpu:0000:83:00.0/opencl>63");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_is_listed_once_and_by_cuda_where_that_answers),
        cmocka_unit_test(a_slice_never_stands_for_its_gpu),
        cmocka_unit_test(peers_are_those_at_the_end_of_a_link_or_else_the_next_gpu),
        cmocka_unit_test(a_gpu_named_by_its_opencl_number_goes_through_opencl),
        cmocka_unit_test(a_device_that_cannot_be_seen_into_is_not_idle),
        cmocka_unit_test(an_amd_gpu_is_in_use_by_its_processes_or_its_load_but_is_not_woken),
        cmocka_unit_test(a_job_on_another_amd_gpu_leaves_this_one_idle),
        cmocka_unit_test(whole_amd_gpus_copy_to_their_xgmi_peers),
        cmocka_unit_test(we_are_not_among_kfds_other_users_whatever_id_we_have_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
