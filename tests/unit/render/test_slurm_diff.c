#include "base/text.h"
#include "exporting.h"
#include "render/export/slurm_diff.h"

#define NODE \
    "{'topology': {'hostname': 'n07.example.org', 'memory_bytes': 1048576000," \
    "  'cpu': {'x86_64_level': 'x86-64-v3', 'features': ['sse4_2', 'avx', 'avx2']}}," \
    " 'gpus': {'gpus': [{'model': 'NVIDIA A100-SXM4-80GB'}, {'model': 'NVIDIA A100-SXM4-80GB'}]}}"
#define CPUS " Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 "
#define REST " RealMemory=950 Gres=gpu:2 "
#define RIGHT "NodeName=n07" CPUS REST

/* The differences of the file slurm.conf in FOLDER, as lines of "FILE:LINE: message". */
static struct exported diff_in(const char *folder, const char *assignments)
{
    HWF_CLEANUP(export_settings_clear) struct hwf_export_settings settings = export_settings(assignments);
    HWF_CLEANUP(hwf_slurm_conf_clear) struct hwf_slurm_conf conf = {0};
    HWF_AUTO_FACTS struct hwf_facts facts = machine_with(2, 2, 8, 2, NODE);
    HWF_AUTO_FREE char *path = hwf_text_format("%s/slurm.conf", folder);
    HWF_AUTO_STRINGS struct hwf_strings notes = {0};
    HWF_AUTO_JSON json_t *differences = NULL;
    struct exported out = {0};

    out.result = hwf_slurm_conf_read(path, HWF_SLURM_CONF, &conf, &notes, &out.error);
    if (out.result == 0)
        assert_int_equal(hwf_slurm_diff_one(&conf, &facts, &settings, &differences, &notes, NULL), 0);
    hwf_buffer_add(&out.text, "");
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        const char *place = json_string_value(json_object_get(difference, "place"));

        hwf_buffer_printf(&out.text, "%s: %s\n", place ? place + strlen(folder) + 1 : "-",
                          json_string_value(json_object_get(difference, "message")));
    }
    HWF_EACH(note, notes)
        hwf_buffer_printf(&out.notes, "%s\n", *note);
    return out;
}

static struct exported diff_of(const char *text, const char *assignments)
{
    SCRATCH char *folder = scratch_new();

    scratch_write(folder, text, "slurm.conf");
    return diff_in(folder, assignments);
}

static void expect(const char *text, const char *differences)
{
    EXPORTED out = diff_of(text, "");

    if (out.result < 0)
        fail_msg("%s", out.error.message);
    assert_string_equal(out.text.data, differences);
}

static void refused(const char *text, const char *message)
{
    EXPORTED out = diff_of(text, "");

    assert_true(out.result < 0);
    assert_contains(out.error.message, message);
}

/* A new string of FIRST, and then COUNT times BEFORE, a rising number and AFTER. */
static char *repeated(const char *first, int count, const char *before, const char *after)
{
    struct hwf_buffer text = {0};

    hwf_buffer_add(&text, first);
    for (int i = 0; i < count; i++)
        hwf_buffer_printf(&text, "%s%d%s", before, i, after);
    return hwf_buffer_take(&text);
}

static void the_exported_line_agrees(void **state)
{
    HWF_AUTO_FACTS struct hwf_facts facts = machine_with(2, 2, 8, 2, NODE);
    EXPORTED line = export_as("slurm", &facts, "");

    expect(line.text.data, "");
}

static void every_way_of_counting_cpus_agrees(void **state)
{
    expect("NodeName=n07 CPUs=32" REST, "");
    expect("NodeName=n07 Procs=32 CoresPerSocket=8 ThreadsPerCore=2" REST, "");
    expect("NodeName=n07 SocketsPerBoard=2 Sockets=4 CoresPerSocket=8 ThreadsPerCore=2" REST, "");
    expect("NodeName=n07 CPUs=16" CPUS REST, "");
    expect("NodeName=n07 Boards=2" CPUS REST, "");
    expect("NodeName=DEFAULT SocketsPerBoard=2\nNodeName=n07 Sockets=4 CoresPerSocket=8 ThreadsPerCore=2" REST, "");
    expect("NodeName=n07 Boards=2 SocketsPerBoard=1 CoresPerSocket=8 ThreadsPerCore=2" REST, "");
}

static void wrong_counts_are_named_with_their_line(void **state)
{
    expect("# nodes\nNodeName=n07 CPUs=64" REST, "slurm.conf:2: CPUs is 64, but the node has 32\n");
    expect("NodeName=n07" REST, "slurm.conf:1: CPUs is not set, which means 1, but the node has 32\n");
    expect("NodeName=n07 Sockets=2 CoresPerSocket=16" REST,
           "slurm.conf:1: CoresPerSocket is 16, but the node has 8\n"
           "slurm.conf:1: ThreadsPerCore is not set, which means 1, but the node has 2\n");
}

static void memory_may_be_a_little_less_but_never_more(void **state)
{
    expect(RIGHT "RealMemory=1000", "");
    expect(RIGHT "RealMemory=860", "");
    expect(RIGHT "RealMemory=1001",
           "slurm.conf:1: RealMemory is 1001, but the node has 1000 MiB, so Slurm will not accept it\n");
    expect(RIGHT "RealMemory=500",
           "slurm.conf:1: RealMemory is 500, but the node has 1000 MiB, so jobs cannot ask for the rest\n");
}

static void gpus_must_agree_in_number_and_model(void **state)
{
    expect(RIGHT "Gres=gpu:a100_80g:2,shard:8,bandwidth:lustre:no_consume:4G", "");
    expect(RIGHT "Gres=gpu:tesla,GPU:A100:no_consume:1", "");
    expect(RIGHT "Gres=gpu:4", "slurm.conf:1: Gres is gpu:4, but the node has gpu:a100:2\n");
    expect(RIGHT "Gres=gpu:v100:2", "slurm.conf:1: Gres is gpu:v100:2, but the node has gpu:a100:2\n");
    expect(RIGHT "Gres=gpu:a10:2", "slurm.conf:1: Gres is gpu:a10:2, but the node has gpu:a100:2\n");
    expect("NodeName=n07 RealMemory=950" CPUS, "slurm.conf:1: Gres is not set, but the node has gpu:a100:2\n");
    expect("ClusterName=c\n" RIGHT, "-: GresTypes lacks gpu, so Slurm ignores the node's GPUs\n");
}

static void only_features_that_name_an_instruction_set_are_judged(void **state)
{
    expect(RIGHT "Feature=rack7,sven,AVX2,sse4.2,x86-64-v3", "");
    expect(RIGHT "Features=avx512,x86_64_v4", "slurm.conf:1: Features has avx512, but the node's CPUs lack it\n"
                                              "slurm.conf:1: Features has x86_64_v4, but the node's CPUs lack it\n");
}

static void defaults_add_up_and_apply_to_later_lines_only(void **state)
{
    expect("NodeName=DEFAULT" CPUS "\nNodeName=default RealMemory=2000 Gres=gpu:2\nNodeName=n[01-16]\n"
           "NodeName=DEFAULT Sockets=4\n",
           "slurm.conf:2: RealMemory is 2000, but the node has 1000 MiB, so Slurm will not accept it\n");
    expect("NodeName=DEFAULT Sockets=4 CPUs=32\nNodeName=n07 SocketsPerBoard=2 CoresPerSocket=8 ThreadsPerCore=2" REST,
           "");
}

static void the_file_may_be_written_in_many_ways(void **state)
{
    expect("  nodename = \"login n[01-04,07]\"\tsockets=2 \\\r\n  corespersocket=8 \\  # eight\r\n"
           "  THREADSPERCORE=2 Reason=\"no CPUs=1 here\"" REST "# CPUs=1\r\n#NodeName=n07 CPUs=1\r\n"
           "PartitionName=all Nodes=n07 Default=YES\r\nAccountingStorageLoc=\r\nDownNodes=n07 Reason=\"bay \\#3\"",
           "");
    expect("NodeName=a \\\n CPUs=1\r" RIGHT "CPUs=3", "slurm.conf:3: CPUs is 3, but the node has 32\n");
}

static void a_byte_order_mark_is_read_but_noted(void **state)
{
    EXPORTED out = diff_of("\xEF\xBB\xBF" RIGHT, "");

    assert_string_equal(out.text.data, "");
    assert_contains(out.notes.data, "byte order mark");
}

static void the_sites_parameters_redefine_a_socket_wherever_they_stand(void **state)
{
    expect("NodeName=n07 Sockets=4 CoresPerSocket=4 ThreadsPerCore=2" REST
           "\nSlurmdParameters=config_overrides,NUMA_node_as_socket\n",
           "");
    expect("SlurmdParameters=l3cache_as_socket\n" RIGHT,
           "slurm.conf:2: Sockets is 2, but the node has 4\nslurm.conf:2: CoresPerSocket is 8, but the node has 4\n");
}

static void includes_are_relative_to_the_first_file(void **state)
{
    SCRATCH char *folder = scratch_new();

    scratch_write(folder, "ClusterName=Alex\nGresTypes=gpu\nNodeName=DEFAULT" CPUS "\ninclude d/%c.conf\n",
                  "slurm.conf");
    scratch_write(folder, "Include nodes.conf\n", "d/alex.conf");
    scratch_write(folder, "\nNodeName=n07 CPUs=8" REST, "nodes.conf");
    EXPORTED out = diff_in(folder, "");
    assert_string_equal(out.text.data, "nodes.conf:2: CPUs is 8, but the node has 32\n");
}

static void the_node_is_found_by_any_of_its_names(void **state)
{
    EXPORTED named = diff_of("NodeName=n07\nNodeName=alias" CPUS REST, "name=alias");
    EXPORTED many = diff_of("NodeName=n[1-2]" CPUS REST "\nNodeName=n3 CPUs=1" REST, "nodes=n[1-6]");

    expect("NodeName=n07.example.org" CPUS REST, "");
    expect("NodeName=x[1-2] NodeHostname=n[06-07]" CPUS REST, "");
    expect("NodeName=n[1-9]",
           "-: no NodeName line lists n07; if Slurm calls the node otherwise, give that as --name\n");
    assert_string_equal(named.text.data, "");
    assert_string_equal(many.text.data, "slurm.conf:2: CPUs is 1, but the node has 32\n"
                                        "-: no NodeName line lists n4, nor 2 more of the nodes\n");
}

static void a_node_listed_twice_is_a_difference(void **state)
{
    EXPORTED out = diff_of(RIGHT "\n" RIGHT, "");

    assert_contains(out.text.data, "slurm.conf:2: n07 is listed again, after ");
}

static void what_slurm_could_not_read_is_an_error_with_its_line(void **state)
{
    refused("\nNodeName=n07 RealMemory=256G",
            "slurm.conf:2: RealMemory is '256G', but Slurm wants digits alone, in MiB");
    refused("NodeName=n07 RealMemroy=1", "did you mean RealMemory?");
    refused("NodeName=n07\n CPUs=32", "slurm.conf:2: CPUs belongs to a NodeName line");
    refused("NodeName=n07 Reason=two words", "cannot read 'words'");
    refused("NodeName=n07 Features=\"a", "cannot read 'Features=\"a'");
    refused("NodeName=n[07", "a bracket is not closed");
    refused("NodeName=n07\xC2\xA0Weight=1", "no-break space");
    refused("NodeName n07", "write Key=Value");
    refused("Include absent.conf", "slurm.conf:1: cannot include ");
    refused("Include %c.conf", "ClusterName");
    refused("Include slurm.conf", "include itself?");
}

static void any_file_gets_a_verdict_or_a_message(void **state)
{
    static const char *const parts[] = {"\nNodeName=n07 ",
                                        "\nNodeName=DEFAULT ",
                                        " CPUs=",
                                        " Sockets=",
                                        " Gres=gpu",
                                        ":",
                                        " Features=avx",
                                        "999999999999",
                                        "0",
                                        "\\",
                                        "\"",
                                        "#",
                                        "\r",
                                        "[",
                                        "\xff"};
    uint64_t seed = 6;
    int verdicts = 0;

    for (int round = 0; round < 500; round++) {
        HWF_AUTO_BUFFER struct hwf_buffer text = {0};

        hwf_buffer_add(&text, RIGHT);
        for (uint64_t left = random_next(&seed) % 6; left > 0; left--)
            hwf_buffer_add(&text, parts[random_next(&seed) % HWF_COUNT(parts)]);
        EXPORTED out = diff_of(text.data, "");
        if (out.result < 0)
            assert_contains(out.error.message, "slurm.conf:");
        verdicts += out.result == 0;
    }
    assert_true(verdicts > 100);
}

static void every_one_of_many_differing_lines_is_reported(void **state)
{
    HWF_AUTO_FREE char *text = repeated("NodeName=DEFAULT" REST "\n", 60000, "NodeName=n", " CPUs=3\n");
    EXPORTED out = diff_of(text, "nodes=n[0-59999]");

    assert_contains(out.text.data, "slurm.conf:2: CPUs is 3");
    assert_contains(out.text.data, "slurm.conf:60001: CPUs is 3");
}

static void of_many_unknown_keys_the_first_are_noted(void **state)
{
    HWF_AUTO_FREE char *text = repeated(RIGHT, 200000, " Zq", "=1");
    EXPORTED out = diff_of(text, "");

    assert_string_equal(out.text.data, "");
    assert_contains(out.notes.data, "'Zq99'\nfurther notes are left out\n");
}

static void a_short_file_that_stands_for_a_huge_one_is_refused(void **state)
{
    HWF_AUTO_FREE char *features = repeated("NodeName=DEFAULT Features=", 100000, "f", ",");
    HWF_AUTO_FREE char *inherited = repeated(features, 100000, "\nNodeName=x", "");
    HWF_AUTO_FREE char *ranges = repeated("", 100000, "NodeName=a-rather-long-name-of-a-node-in-rack", "n[1-65536]\n");
    HWF_AUTO_FREE char *types = repeated("GresTypes=", 2000, "t", ",");

    refused(inherited, "exceeds the limit of 64 MiB");
    refused(ranges, "exceeds the limit of 64 MiB");
    refused(types, "GresTypes is longer than the limit of 4096 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_exported_line_agrees),
        cmocka_unit_test(every_way_of_counting_cpus_agrees),
        cmocka_unit_test(wrong_counts_are_named_with_their_line),
        cmocka_unit_test(memory_may_be_a_little_less_but_never_more),
        cmocka_unit_test(gpus_must_agree_in_number_and_model),
        cmocka_unit_test(only_features_that_name_an_instruction_set_are_judged),
        cmocka_unit_test(defaults_add_up_and_apply_to_later_lines_only),
        cmocka_unit_test(the_file_may_be_written_in_many_ways),
        cmocka_unit_test(a_byte_order_mark_is_read_but_noted),
        cmocka_unit_test(the_sites_parameters_redefine_a_socket_wherever_they_stand),
        cmocka_unit_test(includes_are_relative_to_the_first_file),
        cmocka_unit_test(the_node_is_found_by_any_of_its_names),
        cmocka_unit_test(a_node_listed_twice_is_a_difference),
        cmocka_unit_test(what_slurm_could_not_read_is_an_error_with_its_line),
        cmocka_unit_test(any_file_gets_a_verdict_or_a_message),
        cmocka_unit_test(every_one_of_many_differing_lines_is_reported),
        cmocka_unit_test(of_many_unknown_keys_the_first_are_noted),
        cmocka_unit_test(a_short_file_that_stands_for_a_huge_one_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
