/* Seeded property tests: a damaged file costs its own fact, and no other. */
#include <fnmatch.h>
#include <sys/stat.h>

#include "discover/discover.h"
#include "trees.h"

/* What each file alone tells. Whatever else it says, another file says too. */
static const struct {
    const char *files;
    const char *keys;
} own_facts[] = {
    {"proc/cpuinfo", "vendor model soc features x86_64_level microcode microarchitecture source"},
    {"proc/hwloc-nofile-info", "hostname kernel"},
    {"*/present", "offline_cpus"},
    {"*/isolated", "isolated_cpus"},
    {"*/node*/cpulist", "cpus numa_node memory_kind numa_nodes_per_package"},
    {"*/distance", "distances"},
    {"*/node*/meminfo", "memory_bytes"},
    {"*/nr_hugepages", "count"},
    {"*/index*/size", "size_bytes"},
    {"*/index*/type", "type"},
    {"*/numa_node", "numa_node cpus"},
    {"*/current_link_speed", "generation bytes_per_second path_generation path_width"},
    {"*/current_link_width", "width bytes_per_second responds path_generation path_width"},
    {"*/scaling_governor", "governor"},
    {"*/topology/*", "smt"},
    {"*/@(address|node_guid)", "fingerprint"},
    {"*/max_link_speed", "max_generation slot_max_generation"},
    {"*/max_link_width", "max_width slot_max_width"},
    {"*/slots/*", "slot"},
    {"*/operstate", "state"},
    {"*/speed", "speed_bits_per_second"},
    {"*/state", "state"},
    {"*/rate", "rate_bits_per_second width"},
    {"*/link_layer", "link_layer fingerprint"},
    {"*/fw_ver", "firmware_version"},
    {"*/sys_vendor", "vendor"},
    {"*/board_name", "board_name"},
    {"*+dmi:id", "dimms installed_memory_bytes memory_transfers_per_second"},
    {"*/ce_count", "corrected"},
    {"*/ue_count", "uncorrected"},
};

/* Any text may be a name, so for these only the damage that leaves no text is tried. */
#define FREE_TEXTS "*/@(fw_ver|sys_vendor|board_name|node_guid)"

enum damage {
    MISSING,
    EMPTY,
    FOLDER,
    FIFO,
    LOOP,
    NOISE,
    HUGE_NUMBER,
    ENDLESS_RANGE,
    DAMAGES
};

static void damage_file(const char *tree, const char *name, enum damage damage, uint64_t *seed)
{
    HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", tree, name);
    char noise[48] = {'\xff'};

    for (size_t i = 1; i + 1 < sizeof noise; i++)
        noise[i] = (char)(1 + random_next(seed) % 255);
    assert_int_equal(remove(path), 0);
    if (damage == FOLDER)
        assert_int_equal(mkdir(path, 0755), 0);
    else if (damage == FIFO)
        assert_int_equal(mkfifo(path, 0644), 0);
    else if (damage == LOOP)
        assert_int_equal(symlink(basename(name), path), 0);
    else if (damage == EMPTY || damage == NOISE)
        scratch_write(tree, damage == NOISE ? noise : "", "%s", name);
    else if (damage != MISSING)
        scratch_write(tree, damage == HUGE_NUMBER ? "99999999999999999999999\n" : "0-4000000000\n", "%s", name);
}

static void list_files(const struct hwf_root *root, const char *folder, struct hwf_strings *files)
{
    HWF_AUTO_STRINGS struct hwf_strings names = hwf_root_list(root, "./%s", folder);

    HWF_EACH(name, names) {
        HWF_AUTO_FREE char *path = hwf_text_format("%s%s%s", folder, *folder ? "/" : "", *name);
        HWF_AUTO_FREE char *target = hwf_root_link(root, "%s", path);
        if (!target && hwf_root_exists(root, "%s/.", path))
            list_files(root, path, files);
        else if (!target)
            assert_int_equal(hwf_strings_add(files, path), 0);
    }
}

static struct hwf_strings files_of(const char *tree)
{
    HWF_CLEANUP(hwf_root_freep) struct hwf_root *root = NULL;
    struct hwf_strings files = {0};

    assert_int_equal(hwf_root_open(tree, &root), 0);
    list_files(root, "", &files);
    return files;
}

static bool is_own_fact(const char *file, const char *key)
{
    HWF_AUTO_STRINGS struct hwf_strings keys = {0};

    for (size_t i = 0; i < HWF_COUNT(own_facts); i++)
        if (fnmatch(own_facts[i].files, file, FNM_EXTMATCH) == 0)
            hwf_strings_split(&keys, own_facts[i].keys, " ");
    return hwf_strings_contain(&keys, key);
}

static void assert_only_nulled(json_t *intact, json_t *damaged, const char *key, const char *file)
{
    const char *inner;
    json_t *value;
    size_t i;

    if (json_equal(intact, damaged) || (json_is_null(damaged) && is_own_fact(file, key)))
        return;
    if (json_is_object(intact) && json_is_object(damaged))
        json_object_foreach(intact, inner, value)
            assert_only_nulled(value, json_object_get(damaged, inner), inner, file);
    else if (json_is_object(json_array_get(intact, 0)) && json_array_size(intact) == json_array_size(damaged))
        json_array_foreach(intact, i, value)
            assert_only_nulled(value, json_array_get(damaged, i), key, file);
    else
        fail_msg("damage to %s turned %s from %s into %s", file, key, json_dumps(intact, JSON_ENCODE_ANY),
                 json_dumps(damaged, JSON_ENCODE_ANY));
}

static json_t *document_of(const char *tree)
{
    HWF_AUTO_FACTS struct hwf_facts facts = facts_of(tree);
    return hwf_record_to_json(&hwf_facts_record, &facts);
}

/* One machine serves all the looks, so that pci.ids is read once. */
static json_t *look_again(struct hwf_machine *machine)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};

    assert_int_equal(hwf_discover(machine, &facts, NULL), 0);
    return hwf_record_to_json(&hwf_facts_record, &facts);
}

static void damage_each_file_in_turn(const char *tree, uint64_t seed)
{
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
    HWF_AUTO_STRINGS struct hwf_strings files = files_of(tree);
    HWF_AUTO_JSON json_t *intact = document_of(tree);

    assert_int_equal(hwf_machine_open(tree, &machine, NULL), 0);
    HWF_EACH(file, files) {
        HWF_AUTO_BUFFER struct hwf_buffer content = {0};
        bool is_free_text = fnmatch(FREE_TEXTS, *file, FNM_EXTMATCH) == 0;

        assert_int_equal(hwf_root_read(hwf_machine_root(machine), &content, "%s", *file), 0);
        for (int round = 0; round < 2; round++) {
            damage_file(tree, *file, random_next(&seed) % (is_free_text ? NOISE : DAMAGES), &seed);
            HWF_AUTO_JSON json_t *damaged = look_again(machine);
            assert_only_nulled(intact, damaged, "facts", *file);

            HWF_AUTO_FREE char *path = hwf_text_format("%s/%s", tree, *file);
            remove(path);
            scratch_write(tree, content.data, "%s", *file);
        }
    }
}

static void one_damaged_file_of_a_server_nulls_its_own_fact(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_server(tree);
    put_cards(tree);
    damage_each_file_in_turn(tree, 1);
}

static void one_damaged_file_of_a_phone_nulls_its_own_fact(void **state)
{
    SCRATCH char *tree = scratch_new();

    put_phone(tree, "Some Board", CLUSTERS({2, 0xd03, 1400000}, {2, 0xd03, 1800000}, {2, 0xd08, 2300000}));
    damage_each_file_in_turn(tree, 2);
}

static void assert_cores_divide_the_threads(const struct hwf_topology *topology)
{
    HWF_AUTO_BITMAP hwloc_bitmap_t seen = hwloc_bitmap_alloc();

    HWF_EACH(core, topology->cores) {
        assert_false(hwloc_bitmap_intersects(seen, core->cpus));
        assert_true(core->kind.known && core->kind.value < (int64_t)topology->core_kinds.count);
        hwloc_bitmap_or(seen, seen, core->cpus);
    }
    assert_int_equal(hwloc_bitmap_weight(seen), topology->counts.threads.value);
}

/* Here a file may also hold another's content, which is well-formed and contradicts the rest. */
static void much_damage_still_gives_a_machine_that_hwloc_loads(void **state)
{
    for (uint64_t round = 0; round < 40; round++) {
        SCRATCH char *tree = scratch_new();
        uint64_t seed = round;

        if (round % 2 == 0)
            put_server(tree);
        else
            put_phone(tree, "SDM845", CLUSTERS({4, 0xd05, 1700000}, {4, 0xd0a, 2800000}));
        HWF_AUTO_STRINGS struct hwf_strings files = files_of(tree);
        HWF_EACH(file, files) {
            unsigned first = random_next(&seed) % 8, choice = random_next(&seed) % 8;
            if (choice == 0)
                damage_file(tree, *file, random_next(&seed) % DAMAGES, &seed);
            else if (choice == 1 && strstr(*file, "list"))
                put(tree, "%s=%u-%u", *file, first / 2, first);
            else if (choice == 2)
                put(tree, "%s=%u", *file, first);
        }

        HWF_AUTO_FACTS struct hwf_facts facts = facts_of(tree);
        assert_cores_divide_the_threads(&facts.topology);
        HWF_AUTO_FREE char *xml = xml_of(tree);
        assert_contains(xml, "\"PU\"");
    }
}

static void damaged_xml_is_refused_or_read_and_never_a_crash(void **state)
{
    SCRATCH char *tree = scratch_new();
    HWF_AUTO_FREE char *path = hwf_text_format("%s/node.xml", tree);
    size_t refused = 0;
    uint64_t seed = 3;

    put_server(tree);
    put_cards(tree);
    HWF_AUTO_FREE char *intact = xml_of(tree);
    for (int round = 0; round < 300; round++) {
        HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
        HWF_AUTO_FACTS struct hwf_facts facts = {0};
        HWF_AUTO_FREE char *xml = strdup(intact);

        for (int i = 0; i < 2; i++)
            xml[random_next(&seed) % strlen(intact)] = "0123456789fx"[random_next(&seed) % 12];
        put(tree, "node.xml=%s", xml);
        if (hwf_machine_open(path, &machine, NULL) < 0) {
            refused++;
            continue;
        }
        assert_int_equal(hwf_discover(machine, &facts, NULL), 0);
        assert_true(facts.topology.counts.threads.value <= 8 * 4);
    }
    assert_in_range(refused, 1, 299);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_damaged_file_of_a_server_nulls_its_own_fact),
        cmocka_unit_test(one_damaged_file_of_a_phone_nulls_its_own_fact),
        cmocka_unit_test(much_damage_still_gives_a_machine_that_hwloc_loads),
        cmocka_unit_test(damaged_xml_is_refused_or_read_and_never_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
