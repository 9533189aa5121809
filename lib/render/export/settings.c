/* These may come from the network as a request's parameters: none names a file, and each text is checked. */
#include "render/export/formats.h"
#include "render/export/hostlist.h"

#define NAME_LIMIT 63

static int check_word(const char *text, struct hwf_error *error)
{
    if (text[strspn(text, HWF_ALPHANUMERIC "-_.")] || !strchr(HWF_ALPHANUMERIC, *text) || strlen(text) > NAME_LIMIT)
        return HWF_FAIL(
            error, -EINVAL,
            "'%.80s' is not a name; write a letter or digit, then up to %d letters, digits, '-', '_' or '.'", text,
            NAME_LIMIT - 1);
    return 0;
}

static int check_name(const char *text, struct hwf_error *error)
{
    if (strpbrk(text, "[,"))
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not one name; give a list of hosts as nodes", text);
    return check_word(text, error);
}

static int check_nodes(const char *text, struct hwf_error *error)
{
    return hwf_hostlist_walk(text, NULL, NULL, error);
}

static bool is_dns_name(const char *text)
{
    for (;; text++) {
        size_t length = strspn(text, HWF_DIGITS HWF_LOWER_CASE "-");

        if (length == 0 || length > NAME_LIMIT || text[0] == '-' || text[length - 1] == '-')
            return false;
        text += length;
        if (*text != '.')
            return !*text;
    }
}

static bool is_within(const char *name, const char *domain)
{
    if (strlen(name) < strlen(domain))
        return false;
    const char *tail = name + strlen(name) - strlen(domain);
    return strcmp(tail, domain) == 0 && (tail == name || tail[-1] == '.');
}

static int check_prefix(const char *text, struct hwf_error *error)
{
    if (!is_dns_name(text) || strlen(text) > 253)
        return HWF_FAIL(error, -EINVAL, "'%.80s' is not a DNS name in lower case; write it like hw.example.org", text);
    if (is_within(text, "kubernetes.io") && !is_within(text, "feature.node.kubernetes.io") &&
        !is_within(text, "profile.node.kubernetes.io"))
        return HWF_FAIL(
            error, -EINVAL,
            "Kubernetes keeps '%.80s' for itself; write a name under feature.node.kubernetes.io, or your own", text);
    return 0;
}

static const char *const socket_names[] = {"package", "numa", "l3", NULL};
static const char *const cpus_names[] = {"threads", "cores", NULL};
static const char *const gpu_vendor_names[] = {"any", "nvidia", "amd", "intel", NULL};
static const char *const gpu_type_names[] = {"short", "full", "none", NULL};
static const char *const gpu_id_names[] = {"pci", "index", NULL};

bool hwf_export_wants_gpu(const struct hwf_export_settings *settings, const struct hwf_gpu *gpu)
{
    return settings->gpu_vendor == HWF_GPU_VENDOR_ANY ||
           hwf_text_equal(gpu->vendor, gpu_vendor_names[settings->gpu_vendor]);
}

#define AT(member) offsetof(struct hwf_export_settings, member)

const struct hwf_setting hwf_export_settings_table[] = {
    {"name", HWF_SETTING_TEXT, AT(name), NULL,
     "The name of the subcluster, of the Slurm node unless nodes is set, and the value of the label 'name'.",
     .check = check_name},
    {"nodes", HWF_SETTING_TEXT, AT(nodes), NULL,
     "The nodes that are built like this one, as a host list like gpu[01-16].", .check = check_nodes},
    {"slurm-socket", HWF_SETTING_CHOICE, AT(slurm_socket), "package",
     "What Slurm takes for a socket: numa for numa_node_as_socket, and l3 for l3cache_as_socket.", socket_names},
    {"slurm-ecores", HWF_SETTING_SWITCH, AT(slurm_ecores), "no",
     "Count Intel's E-cores, as Slurm does with allow_ecores and before 23.02."},
    {"slurm-cpus", HWF_SETTING_CHOICE, AT(slurm_cpus), "threads", "What CPUs= counts in Slurm's node line.",
     cpus_names},
    {"memory-margin", HWF_SETTING_PERCENT, AT(memory_margin), "2%", "How far RealMemory stays below usable memory."},
    {"cpu-features", HWF_SETTING_WORDS, AT(cpu_features), "avx avx2 avx512f avx512_bf16 avx512_vnni amx_tile sve sve2",
     "The CPU features that become Slurm features and Kubernetes labels, where the node has them.",
     .check = check_word},
    {"site-features", HWF_SETTING_WORDS, AT(site_features), NULL,
     "Features of your own to add to Slurm's node line, such as a rack.", .check = check_word},
    {"gpu-vendor", HWF_SETTING_CHOICE, AT(gpu_vendor), "any",
     "Whose GPUs Slurm and ClusterCockpit are told of, where a CPU has a built-in one besides.", gpu_vendor_names},
    {"gpu-type", HWF_SETTING_CHOICE, AT(gpu_type), "short",
     "Slurm's type of a GPU: short is a100, and full is nvidia_a100-sxm4-40gb.", gpu_type_names},
    {"gpu-id", HWF_SETTING_CHOICE, AT(gpu_id), "pci", "How ClusterCockpit's collector names a GPU.", gpu_id_names},
    {"nfd-prefix", HWF_SETTING_TEXT, AT(nfd_prefix), "hwfacts.feature.node.kubernetes.io",
     "The prefix of the Kubernetes labels.", .check = check_prefix},
    {"nfd-expiry", HWF_SETTING_DURATION, AT(nfd_expiry_usec), "15min",
     "How long the health label outlives the last writing of the file.", .minimum = "10min"},
    {0},
};
