#include <sched.h>

#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/text.h"
#include "cli.h"
#include "discover/discover.h"
#include "discover/selector.h"

/* What a shell answers for a command that it cannot run, or find. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* A cgroup refuses a device with EPERM. access() asks it without waking the GPU. */
static bool is_denied(const char *file)
{
    return access(file, R_OK | W_OK) < 0 && errno == EPERM;
}

static int select_cpus(const struct hwf_facts *facts, bool is_here, const char *selector, hwloc_bitmap_t *ret)
{
    struct hwf_error error;
    struct hwf_gpu_view view = {
        .cuda = getenv("CUDA_VISIBLE_DEVICES"),
        .rocr = getenv("ROCR_VISIBLE_DEVICES"),
        .hip = getenv("HIP_VISIBLE_DEVICES"),
        .is_denied = is_here ? is_denied : NULL,
    };

    int r = hwf_select_cpus(facts, &view, selector, ret, &error);
    return r < 0 ? CLI_FAIL(r == -EINVAL ? EXIT_USAGE : EXIT_UNKNOWN, "%s", error.message) : EXIT_OK;
}

static int print_cpus(struct cli *cli)
{
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;

    int status = cli_facts(cli, false, &facts);
    if (status == EXIT_OK)
        status = select_cpus(&facts, !cli_sysroot(cli), cli->arguments.items[0], &cpus);
    if (status != EXIT_OK)
        return status;

    if (cli->json) {
        HWF_AUTO_JSON json_t *document = json_pack("{s:i, s:[]}", "schema_version", HWF_SCHEMA_VERSION, "cpus");
        HWF_EACH_CPU(cpu, cpus)
            json_array_append_new(json_object_get(document, "cpus"), json_integer(cpu));
        return cli_print_json(document);
    }
    HWF_AUTO_FREE char *list = hwf_cpus_format(cpus);
    struct hwf_screen screen = cli_screen();
    hwf_buffer_printf(&screen.text, "%s\n", list ? list : "");
    return cli_print_screen(&screen);
}

/* A job that was given some CPUs must not reach for others. */
static int narrow_affinity(hwloc_const_bitmap_t cpus, const char *selector)
{
    size_t size = CPU_ALLOC_SIZE(HWF_CPU_LIMIT);
    HWF_AUTO_FREE cpu_set_t *affinity = calloc(1, size);
    HWF_AUTO_FREE char *list = hwf_cpus_format(cpus);

    if (!affinity || !list || sched_getaffinity(0, size, affinity) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot learn which CPUs this process may use: %s", strerror(errno));
    for (int cpu = 0; cpu < HWF_CPU_LIMIT; cpu++)
        if (!hwloc_bitmap_isset(cpus, cpu))
            CPU_CLR_S(cpu, size, affinity);
    if (CPU_COUNT_S(size, affinity) == 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s is CPUs %s, and this process may use none of them", selector, list);
    if (sched_setaffinity(0, size, affinity) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "cannot move to CPUs %s: %s", list, strerror(errno));
    return EXIT_OK;
}

/* It asks no daemon, which might describe another machine. */
static int bind_here(const char *selector)
{
    HWF_CLEANUP(hwf_machine_freep) struct hwf_machine *machine = NULL;
    HWF_AUTO_FACTS struct hwf_facts facts = {0};
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;
    struct hwf_error error;

    if (hwf_machine_open(NULL, &machine, &error) < 0 || hwf_discover(machine, &facts, &error) < 0)
        return CLI_FAIL(EXIT_UNKNOWN, "%s", error.message);
    int status = select_cpus(&facts, true, selector, &cpus);
    return status == EXIT_OK ? narrow_affinity(cpus, selector) : status;
}

static int run_command(struct cli *cli)
{
    HWF_AUTO_STRINGS struct hwf_strings environment = {0};

    /* Discovery replaces the HWLOC_* variables, and the command is to see the caller's. */
    for (char **entry = environ; *entry; entry++)
        if (hwf_strings_add(&environment, *entry) < 0)
            return CLI_FAIL(EXIT_UNKNOWN, "out of memory");
    int status = bind_here(cli->arguments.items[0]);
    if (status != EXIT_OK)
        return status;
    if (!HWF_LIST_ADD(environment) || !HWF_LIST_ADD(cli->arguments))
        return CLI_FAIL(EXIT_UNKNOWN, "out of memory");

    char **command = cli->arguments.items + 1;
    execvpe(command[0], command, environment.items);
    status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return CLI_FAIL(status, "cannot run %s: %s", command[0], strerror(errno));
}

static int run(struct cli *cli)
{
    bool has_command = cli->arguments.count > 1;

    if (cli_option(cli, "print") && has_command)
        return CLI_FAIL(EXIT_USAGE, "--print runs no command: leave out one of them");
    if (cli_option(cli, "print"))
        return print_cpus(cli);
    if (!has_command)
        return CLI_FAIL(EXIT_USAGE, "name a command after --, or ask for the list of CPUs with --print");
    if (cli_sysroot(cli))
        return CLI_FAIL(EXIT_USAGE, "no command can run on a recording; --print gives its list of CPUs");
    return run_command(cli);
}

static void more_help(void)
{
    printf("\nSelectors (N may be a list like 0-2,5):\n");
    for (const struct hwf_selector_form *form = hwf_selector_forms; form->syntax; form++)
        printf("  %-12s  %s\n", form->syntax, form->help);
}

static const struct cli_option options[] = {
    {"print", NULL, "Print the list of CPUs, and run nothing."},
    {0},
};

const struct command bind_command = {
    .name = "bind",
    .usage = "SELECTOR [-- COMMAND...]",
    .summary = "Run a command on big or little cores, a NUMA node, or the CPUs nearest a device.",
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .options = options,
    .more_help = more_help,
    .run = run,
};
