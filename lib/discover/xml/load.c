#include "discover/xml/xml.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/file.h"
#include "discover/discover.h"

#define XML_LIMIT_BYTES (256 * HWF_MIB)
#define MAX_LOAD_CPU_SECONDS 10

static const struct {
    const char *name;
    const char *value;
} variables[] = {
    /* Plugins load at hwloc_topology_init(), wanted or not, and bring vendor libraries with them. */
    {"HWLOC_PLUGINS_PATH", "/dev/null"},
    /* Some builds have NVML or RSMI built in. The probe inherits this, and PoCL there needs the Linux back end. */
    {"HWLOC_COMPONENTS", "linux,stop"},
    {"HWLOC_HIDE_ERRORS", "2"},
    /* libxml2, where it is built in, prints its complaints and may fetch entities. */
    {"HWLOC_LIBXML", "0"},
};

int hwf_hwloc_prepare(void)
{
    for (size_t i = 0; environ && environ[i];) {
        if (!hwf_text_after(environ[i], "HWLOC_") || !strchr(environ[i], '=')) {
            i++;
            continue;
        }
        HWF_AUTO_FREE char *name = strndup(environ[i], strcspn(environ[i], "="));
        if (!name || unsetenv(name) < 0)
            return -ENOMEM;
    }
    for (size_t i = 0; i < HWF_COUNT(variables); i++)
        if (setenv(variables[i].name, variables[i].value, 1) < 0)
            return -ENOMEM;
    return 0;
}

int hwf_hwloc_load_text(const char *xml, hwloc_topology_t *ret)
{
    HWF_CLEANUP(hwloc_topology_destroyp) hwloc_topology_t topology = NULL;

    if (hwloc_topology_init(&topology) < 0)
        return -ENOMEM;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_MISC, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_MEMCACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* A load after a refused buffer would describe the host. */
    if (hwloc_topology_set_xmlbuffer(topology, xml, (int)strlen(xml) + 1) < 0 || hwloc_topology_load(topology) < 0)
        return -EBADMSG;
    *ret = HWF_TAKE(topology);
    return 0;
}

/* hwloc's own parser knows no comments, carriage returns or byte order mark, which editors and mail add. */
static char *plain_xml(char *text)
{
    char *start = strstr(text, "<topology");
    char *to = start;

    if (!start)
        return NULL;
    for (const char *from = start; from && *from;)
        if (hwf_text_after(from, "<!--"))
            from = hwf_text_after(strstr(from, "-->"), "-->");
        else if (*from++ != '\r')
            *to++ = from[-1];
    *to = '\0';
    return start;
}

/*
 * hwloc crashes or leaks on some damaged XML, such as an object without its complete_cpuset, and takes quadratic time
 * for long lists of siblings. So a child tries it first. Returns the child's wait status.
 */
static int try_in_child(const char *xml)
{
    int status = 0;

    pid_t child = fork();
    if (child == 0) {
        hwloc_topology_t topology;

        signal(SIGSEGV, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setrlimit(RLIMIT_CPU, &(struct rlimit){.rlim_cur = MAX_LOAD_CPU_SECONDS, .rlim_max = MAX_LOAD_CPU_SECONDS});
        close(STDERR_FILENO);
        _exit(hwf_hwloc_load_text(xml, &topology) < 0);
    }
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child ? status : 0;
}

int hwf_hwloc_load_file(const char *path, hwloc_topology_t *ret, struct hwf_error *error)
{
    HWF_AUTO_BUFFER struct hwf_buffer content = {0};

    int r = hwf_file_read(AT_FDCWD, path, XML_LIMIT_BYTES, &content);
    if (r < 0 && r != -EINVAL)
        return HWF_FAIL(error, r, "cannot read %s: %s", path, strerror(-r));

    const char *xml = content.data ? plain_xml(content.data) : NULL;
    if (!xml && (strstr(basename(path), ".tar") || strstr(basename(path), ".tgz")))
        return HWF_FAIL(error, -EINVAL,
                        "%s is an archive: unpack it with mkdir DIR && tar -C DIR -xf, and name the folder", path);
    if (!xml)
        return HWF_FAIL(error, -EINVAL, "%s is no recording: expected a folder with proc/ and sys/, or hwloc XML",
                        path);
    int status = try_in_child(xml);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return HWF_FAIL(error, -E2BIG, "hwloc cannot load %s within the limit of %d s of CPU time", path,
                        MAX_LOAD_CPU_SECONDS);
    r = status != 0 ? -EBADMSG : hwf_hwloc_load_text(xml, ret);
    /* Which of the formats 1 and 3 are read depends on the version of hwloc. */
    if (r < 0 && !hwf_text_after(xml, "<topology version=\"2"))
        return HWF_FAIL(error, r,
                        "%s is damaged, or in a format that this hwloc does not read: write format 2, with an lstopo "
                        "of version 2, or with lstopo --export-xml-flags v2",
                        path);
    return r < 0 ? HWF_FAIL(error, r, "%s is damaged or cut short: hwloc cannot load this XML", path) : 0;
}

const char *hwf_hwloc_info(hwloc_topology_t topology, const char *name)
{
    const char *value = hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), name);

#if HAVE_HWLOC_INFOS
    if (!value)
        value = hwloc_get_info_by_name(hwloc_topology_get_infos(topology), name);
#endif
    return value;
}
