#include "support/testing.h"

#include "base/buffer.h"
#include "base/text.h"
#include "events/kernel/bursts.h"
#include "events/kernel/reader.h"
#include "events/kernel/record.h"

#define XID "NVRM: Xid (PCI:0000:3b:00): "
#define GPU " gpu:0000:3b:00.0 "
#define SXID "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): "
#define PORT "pcieport 0000:00:03.0: "
#define CARD "ice 0000:02:00.0: "
#define MCE "mce: [Hardware Error]: "
#define HW "[Hardware Error]: "
#define APEI "{7}[Hardware Error]: "
#define AMD "amdgpu 0000:e3:00.0: amdgpu: "
#define MLX5 "mlx5_core 0000:5c:00.1: poll_health:694:(pid 0): "

struct example {
    const char *lines;
    const char *events; /* each as "SOURCE CODE SUBJECT SEVERITY REMEDY", and " xN" for a count above 1 */
};

static void keep(void *userdata, const struct hwf_event *event, struct hwf_integer uptime_usec)
{
    struct hwf_events *events = userdata;

    assert_int_equal(hwf_record_fill(&hwf_event_record, HWF_LIST_ADD(events->events), event), 0);
}

/* The lines are a millisecond apart. One that is just "+" lets an hour pass. */
static struct hwf_events read_lines(const char *lines, const char *overrides, bool flush_each)
{
    struct hwf_events events = {0};
    HWF_CLEANUP(hwf_kernel_reader_freep) struct hwf_kernel_reader *reader = hwf_kernel_reader_new(keep, &events);
    struct hwf_kernel_settings settings = {0};
    int64_t usec = 0;

    hwf_strings_split(&settings.xids, overrides, " ");
    hwf_kernel_reader_configure(reader, &settings);
    hwf_strings_clear(&settings.xids);
    for (const char *line = lines; line; line = hwf_text_after(strchr(line, '\n'), "\n")) {
        usec += *line == '+' ? HWF_HOUR : HWF_MSEC;
        hwf_kernel_reader_feed(reader, &(struct hwf_kernel_message){line, {true, usec}, hwf_integer(usec)});
        if (flush_each)
            hwf_kernel_reader_flush(reader);
    }
    hwf_kernel_reader_flush(reader);
    return events;
}

static void check_with(const char *overrides, const struct example *example)
{
    for (; example->lines; example++) {
        HWF_CLEANUP(hwf_events_clear) struct hwf_events events = read_lines(example->lines, overrides, false);
        HWF_AUTO_BUFFER struct hwf_buffer found = {0};

        HWF_EACH(event, events.events) {
            hwf_buffer_joinf(&found, "; ", "%s %s %s %s %s", event->source, event->code, event->subject,
                             hwf_event_severity_names[event->severity], hwf_remedy_names[event->remedy]);
            if (event->count != 1)
                hwf_buffer_printf(&found, " x%d", (int)event->count);
        }
        if (strcmp(hwf_buffer_text(&found), example->events ? example->events : "") != 0)
            fail_msg("%s\ngives \"%s\"", example->lines, hwf_buffer_text(&found));
    }
}

#define CHECK_WITH(overrides, ...) check_with(overrides, (const struct example[]){__VA_ARGS__, {0}})
#define CHECK(...) CHECK_WITH("", __VA_ARGS__)

static void only_the_kernels_own_records_count(void **state)
{
    struct hwf_kernel_record record;

    assert_int_equal(hwf_kernel_record_parse("3,415,20892560,-,caller=T1;a;b\n SUBSYSTEM=pci\n", &record), 0);
    assert_true(record.from_kernel);
    assert_int_equal(record.sequence, 415);
    assert_int_equal(record.uptime_usec, 20892560);
    assert_memory_equal(record.text, "a;b\n", 4);

    assert_int_equal(hwf_kernel_record_parse("12,416,1,-;" XID "79", &record), 0);
    assert_false(record.from_kernel);

    const char *const others[] = {" SUBSYSTEM=pci", "",           "3,4;x",
                                  "3,4,5,-\n;x",    "-3,4,5,-;x", "3,4,99999999999999999999,-;"};
    for (size_t i = 0; i < HWF_COUNT(others); i++)
        assert_int_equal(hwf_kernel_record_parse(others[i], &record), -EINVAL);
}

static void xids_are_read_in_every_drivers_form(void **state)
{
    CHECK({XID "48, pid='<unknown>', name=<unknown>, An uncorrectable error", "xid 48" GPU "critical reset"},
          {"NVRM: Xid (0000:3B:00): 31, Ch 00000013", "xid 31" GPU "info restart_job"},
          {"NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:00): 94, pid=7, Contained", "xid 94" GPU "info restart_job"},
          {"NVRM: Xid (PCI:0019:10:1c): 64", "xid 64 gpu:0019:10:1c.0 critical replace"},
          {XID "4321, new", "xid 4321" GPU "warning inspect"}, {XID "9x, no number"}, {"NVRM: Xid (PCI:zz): 79, a"});
}

static void no_fault_of_an_application_is_more_than_a_note(void **state)
{
    static const int numbers[] = {8,  11, 13, 25, 31, 32, 37, 39, 41, 43, 44,  45,  60,  63,  68,  69,  72,
                                  75, 77, 80, 82, 86, 88, 89, 92, 94, 96, 105, 126, 135, 137, 139, 141, 160};

    for (size_t i = 0; i < HWF_COUNT(numbers); i++) {
        HWF_AUTO_FREE char *line = hwf_text_format(XID "%d, GPU has fallen off the bus, Fatal", numbers[i]);
        HWF_CLEANUP(hwf_events_clear) struct hwf_events events = read_lines(line, "", false);
        assert_int_equal(events.events.count, 1);
        assert_int_equal(events.events.items[0].severity, HWF_EVENT_INFO);
    }
}

static void a_lost_gpu_is_one_xid_79_with_or_without_the_number(void **state)
{
    const char *lost = "xid 79" GPU "critical reboot";

    CHECK(
        {"NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", lost},
        {"NVRM: GPU 3b:00.0: GPU has fallen off the bus.", lost},
        {"NVRM: GPU at 0000:3b:00.0 has fallen off the bus.", lost},
        {XID "79, GPU has fallen off the bus.\nNVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", lost},
        {"NVRM: The NVIDIA GPU 0000:3b:00.0\\x0aNVRM: (PCI ID: 10de:26b5) has\\x0aNVRM: fallen off the bus and", lost},
        {"NVRM: The NVIDIA GPU 0000:3b:00.0\nNVRM: (PCI ID: 10de:26b5) has\nNVRM: fallen off the bus and", lost},
        {"NVRM: The NVIDIA GPU 0000:3b:00.0 (PCI ID: 10de:1db4)\nNVRM: installed in this system is not supported"},
        {"NVRM: The NVIDIA GPU 0000:3b:00.0\n+\nNVRM: fallen off the bus and"});
}

static void some_xids_are_judged_by_their_text(void **state)
{
    CHECK({XID "74, NVLink: fatal error detected on link 1(0x40800001, 0x0, 0x0)", "xid 74" GPU "info none"},
          {XID "74, NVLink: fatal error detected on link 1(0x1, 0x0, 0x10000)", "xid 74" GPU "critical inspect"},
          {XID "74, NVLink: fatal error detected on link 1(0x101, 0x0, 0x0)", "xid 74" GPU "critical inspect"},
          {XID "149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 08 (0x021405c6 0x0)", "xid 149" GPU "critical reset"},
          {XID "145, RLW_RXPIPE Nonfatal XC0 i0 Link 13 (0x0409a0c2 0x8)", "xid 145" GPU "info none"},
          {XID "145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 03 (0x040868e2 0x4)", "xid 145" GPU "info restart_job"},
          {XID "154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)",
           "xid 154" GPU "critical reboot"},
          {XID "154, GPU recovery action changed from 0x4 (Drain and Reset) to 0x0 (None)", "xid 154" GPU "info none"});
}

static void a_process_cannot_change_an_xid_by_its_name(void **state)
{
    CHECK({XID "13, pid=1, name=): 79, x, Graphics Exception", "xid 13" GPU "info restart_job"},
          {XID "145, pid=1, name=a, B Fatal XC0, RLW Nonfatal XC0 i0 Link 1 (0x1)", "xid 145" GPU "info none"},
          {XID "149, pid=1, name=a Nonfatal XC0, NETIR Fatal XC0 i0 Link 1 (0x1)", "xid 149" GPU "critical reset"},
          {XID "74, pid=1, name=(0x1), NVLink: fatal error detected on link 1", "xid 74" GPU "critical inspect"},
          {XID "154, pid=1, name=a to 0x0 (, action changed from 0x0 (None) to 0x1 (Reset)",
           "xid 154" GPU "critical reset"});

    HWF_CLEANUP(hwf_events_clear)
    struct hwf_events events = read_lines(XID "43, pid=7, name=secret, Ch 8\033", "", false);
    assert_string_equal(events.events.items[0].message, "Xid 43: a job's work was stopped after its own fault (Ch 8?)");
}

static void a_site_overrides_an_xid(void **state)
{
    struct hwf_error error;

    CHECK_WITH("63:critical 109=info 92:warning:replace 13:critical 13:warning",
               {XID "63, a", "xid 63" GPU "critical reset"}, {XID "109, a", "xid 109" GPU "info none"},
               {XID "92, a", "xid 92" GPU "warning replace"}, {XID "13, a", "xid 13" GPU "warning restart_job"},
               {XID "48, a", "xid 48" GPU "critical reset"});

    const char *const mistakes[][2] = {{"63", "NUMBER:SEVERITY"},
                                       {"1000:info", "from 1 to 999"},
                                       {"63:fatal", "info, warning or critical"},
                                       {"63:info:cry", "restart_job"}};
    for (size_t i = 0; i < HWF_COUNT(mistakes); i++) {
        assert_true(hwf_xid_override_check(mistakes[i][0], &error) < 0);
        assert_contains(error.message, mistakes[i][1]);
    }
}

static void sxids(void **state)
{
    CHECK({SXID "20034, Fatal, Link 30 LTSSM Fault Up\n" SXID "20034, Severity 1 Engine\n" SXID "20034, Data {0x1}",
           "sxid 20034 pci:0000:05:00.0 critical reboot"},
          {SXID "22013, Non-fatal, Link 44 Minion", "sxid 22013 pci:0000:05:00.0 info none"},
          {SXID "23005, Non-fatal, Link 44 burst", "sxid 23005 pci:0000:05:00.0 critical reboot"},
          {XID "79, a\n" SXID "20034, Fatal, Link 30",
           "xid 79" GPU "critical reboot; sxid 20034 pci:0000:05:00.0 info none"},
          {XID "79, a\n+\n" SXID "20034, Fatal, Link 30",
           "xid 79" GPU "critical reboot; sxid 20034 pci:0000:05:00.0 critical reboot"},
          {XID "79, a\nLinux version 6.1\n" SXID "20034, Fatal, Link 30",
           "xid 79" GPU "critical reboot; sxid 20034 pci:0000:05:00.0 critical reboot"});
}

static void a_pcie_error_is_one_event_on_its_device(void **state)
{
    CHECK({PORT "AER: Uncorrected (Fatal) error message received from 0000:02:00.0\n" CARD
                "AER: PCIe Bus Error: severity=Uncorrected (Fatal), type=Inaccessible\n" PORT
                "AER: device recovery failed",
           "aer fatal pci:0000:02:00.0 critical reboot"},
          {PORT "AER: Multiple Uncorrectable (Fatal) error received: 0000:02:00.0",
           "aer fatal pci:0000:02:00.0 critical reboot"},
          {PORT "AER: Corrected error received: id=02e9", "aer corrected pci:0000:02:1d.1 info none"},
          {PORT "AER: Correctable error message received from 0000:00:00.0\n" CARD
                "PCIe Bus Error: severity=Correctable, type=Physical Layer\n" CARD
                "PCIe Bus Error: severity=Correctable, type=Physical Layer",
           "aer corrected pci:0000:02:00.0 info none; aer corrected pci:0000:02:00.0 info none"},
          {PORT "AER: Corrected error received: 0000:00:00.0", "aer corrected pci:0000:00:03.0 info none"});
}

static void recovery_fails_only_where_a_driver_tried(void **state)
{
#define NONFATAL CARD "PCIe Bus Error: severity=Uncorrectable (Non-Fatal), type=Transaction Layer\n"
    CHECK({NONFATAL CARD "AER: can't recover (no error_detected callback)\n" PORT "AER: device recovery failed",
           "aer nonfatal pci:0000:02:00.0 warning inspect"},
          {NONFATAL PORT "AER: device recovery failed",
           "aer nonfatal pci:0000:02:00.0 warning inspect; aer recovery_failed pci:0000:02:00.0 critical reboot"},
          {PORT "AER: Device recovery failed", "aer recovery_failed pci:0000:00:03.0 critical reboot"});
}

static void containment_names_the_sender_where_there_is_one(void **state)
{
    const char *device = "aer containment pci:0000:02:00.0 critical reboot";
    const char *port = "aer containment pci:0000:00:03.0 critical reboot";

    CHECK({PORT "DPC: containment event, status:0x1f05, ERR_FATAL received from 0000:02:00.0", device},
          {PORT "DPC: containment event, status:0x1f05 source:0x0200", device},
          {PORT "DPC: containment event, status:0x1f01 source:0x0200", port},
          {"dpc 0000:00:03.0:pcie010: DPC containment event, status:0x1f11 source:0x0000", port});
}

static void machine_checks_are_judged_by_their_status(void **state)
{
    CHECK({MCE "Machine check events logged", "mce logged node info none"},
          {MCE "Machine check events logged\n" MCE "CPU 3: Machine Check: 0 Bank 1: 9000004000010005",
           "mce corrected cpu:3 info none"},
          {MCE "CPU 3: Machine Check: 0 Bank 7: cc00100000010090", "mce corrected memory info none"},
          {MCE "CPU 3: Machine Check Exception: 5 Bank 9: bd000000000000c0", "mce uncorrected memory critical replace"},
          {MCE "CPU 3: Machine Check Exception: 7 Bank 1: bd80000000100134", "mce uncorrected memory critical replace"},
          {MCE "CPU 3: Machine Check Exception: 5 Bank 4: b200000000070005", "mce fatal cpu:3 critical inspect"},
          {MCE "CPU 0: Machine Check: 0 Bank 6: ee0000000040110a", "mce left_over cpu:0 info none"},
          {HW "System Fatal error.\n" HW "CPU:21 (19:21:0) MC5_STATUS[-|UE|PCC]: 0xbea0000000000108",
           "mce fatal cpu:21 critical inspect"},
          {HW "CPU:2 (19:1:1) MC17_STATUS[-|-|Deferred]: 0x9c2030000000011b\n" HW "Unified Memory Controller Ext.",
           "mce deferred memory warning inspect"},
          {"x86/amd: Previous system reset reason [0x08000800]: an uncorrected error caused a sync flood event",
           "mce reset node warning inspect"});
}

static void memory_errors_name_their_module(void **state)
{
    CHECK({"EDAC MC0: 7 CE memory read error on CPU_SrcID#0_DIMM#0 (channel:2 slot:0 page:0x84 offset:0x3 grain:32)",
           "edac corrected dimm:CPU_SrcID_0_DIMM_0 info none x7"},
          {"EDAC MC1: 1 UE on P0 A1 (csrow:0 page:0x1 offset:0x0)", "edac uncorrected dimm:P0_A1 critical replace"},
          {"EDAC MC1: 1 UE memory read error on A1", "edac uncorrected dimm:A1 critical replace"},
          {"EDAC MC1: 1 UE error on A1 or A2 ( page:0x1)", "edac uncorrected memory:mc1 critical replace"},
          {"EDAC MC2: 0 CE error on unknown memory (page:0x0)", "edac corrected memory:mc2 info none"},
          {"Memory failure: 0x10000: recovery action for dirty LRU page: Recovered",
           "memory_failure poisoned_page memory warning inspect"},
          {"Memory failure: 0x10000: recovery action for reserved kernel page: Ignored",
           "memory_failure page_not_recovered memory critical reboot"},
          {"Memory failure: 0x10000: Sending SIGBUS to app:7 due to hardware memory corruption"});
}

#define APEI_START(severity) APEI "event severity: " severity "\n" APEI " Error 0, type: " severity "\n" APEI
#define APEI_MEMORY APEI_START("recoverable") "  section_type: memory error\n" APEI "  DIMM location: CPU 1 DIMM 5 "
#define APEI_PCIE APEI_START("fatal") "  section_type: PCIe error\n" APEI "  device_id: 0000:02:00.0"

static void each_section_of_firmwares_report_is_one_event(void **state)
{
    CHECK({APEI_MEMORY, "apei uncorrected dimm:CPU_1_DIMM_5 critical replace"},
          {APEI_PCIE, "aer fatal pci:0000:02:00.0 critical reboot"},
          {APEI_START("corrected") " fru_text: D2\n" APEI "  section_type: memory error\n" APEI
                                   " Error 1, type: corrected\n" APEI " fru_text: CorrectedErr\n" APEI
                                   "  section_type: memory error",
           "apei corrected dimm:D2 info none; apei corrected memory info none"},
          {APEI_START("fatal") "  section_type: ARM processor error", "apei fatal node critical inspect"},
          {APEI_START("info") "  section_type: memory error"},
          {"BERT: Error records from previous boot:\n" HW "event severity: fatal\n" HW " Error 0, type: fatal\n" HW
           "  section_type: Firmware Error Record Reference",
           "apei fatal node info none"});
}

static void drives_and_adapters(void **state)
{
    CHECK({"nvme nvme2: I/O 0 QID 0 timeout, reset controller", "nvme timeout nvme:nvme2 warning inspect"},
          {"nvme nvme2: I/O tag 5 (1005) opcode 0x2 (I/O Cmd) QID 4 timeout, aborting req_op:READ(0) size:4096",
           "nvme slow_command nvme:nvme2 info none"},
          {"nvme nvme2: Disabling device after reset failure: -19", "nvme removed nvme:nvme2 critical reboot"},
          {"blk_update_request: critical medium error, dev nvme0c3n1, sector 8",
           "nvme medium_error nvme:nvme3 warning inspect"},
          {MLX5 "Fatal error 1 detected", "mlx5 fatal pci:0000:5c:00.1 critical reboot"},
          {MLX5 "Detected insufficient power on the PCIe slot (27W).", "mlx5 slot_power pci:0000:5c:00.1 info none"},
          {"mlx5_core 0000:5c:00.1: Port module event[error]: module 0, Cable error, High Temperature",
           "mlx5 module_error pci:0000:5c:00.1 warning inspect"});
}

static void amd_gpus(void **state)
{
    CHECK(
        {AMD "{4}socket: 1, die: 0, 2 new uncorrectable hardware errors detected in umc block\n" AMD
             "{4}socket: 1, die: 0, 9 uncorrectable hardware errors detected in total in umc block",
         "amdgpu uncorrected gpu:0000:e3:00.0 critical reset x2"},
        {AMD "3 correctable hardware errors detected in gfx block", "amdgpu corrected gpu:0000:e3:00.0 info none x3"},
        {AMD "GPU Recovery Failed: -110", "amdgpu reset_failed gpu:0000:e3:00.0 critical reboot"},
        {AMD "RAS records:90 exceed threshold:80", "amdgpu bad_pages gpu:0000:e3:00.0 critical replace"},
        {AMD "GPU reset for UTCL2 RAS poison consumption is issued!",
         "amdgpu uncorrected gpu:0000:e3:00.0 critical reset"},
        {"amdgpu 0000:e3:00.0: [drm] *ERROR* ring sdma0 timeout",
         "amdgpu ring_timeout gpu:0000:e3:00.0 info restart_job"},
        {AMD "GPU reset(2) failed", "amdgpu reset_failed gpu:0000:e3:00.0 critical reboot"},
        {AMD "[gfxhub0] no-retry page fault (src_id:0 ring:0)", "amdgpu page_fault gpu:0000:e3:00.0 info restart_job"},
        {"[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx timeout, signaled seq=5\n" AMD "GPU reset begin!",
         "amdgpu ring_timeout gpu:0000:e3:00.0 info restart_job"});
}

static void banners_are_no_events(void **state)
{
    CHECK({"RAS: Correctable Errors collector initialized."}, {"EDAC MC: Ver: 3.0.0"},
          {"EDAC MC0: Giving out device to module skx_edac controller Skylake Socket#0 IMC#0: DEV 0000:3a:0a.0"},
          {PORT "AER: enabled with IRQ 24"}, {PORT "DPC: error containment capabilities: Int Msg #0, RPExt+"},
          {"mce: CPU0: Thermal monitoring enabled (TM1)"}, {"ACPI Error: AE_NOT_FOUND, During name lookup"},
          {"x86/amd: Previous system reset reason [0x00080800]: software wrote 0x6 to reset control register"},
          {"NVRM: GPU at PCI:0000:3b:00: GPU-0-1"}, {"nvme nvme0: Device not ready; aborting shutdown, CSTS=0x1"},
          {"I/O error, dev nvme0n1, sector 0 op 0x3:(DISCARD) flags 0x0"}, {"I/O error, dev fd0, sector 0"},
          {AMD "0 uncorrectable hardware errors detected in umc block"}, {AMD "GPU reset(2) succeeded!"},
          {"mlx5_core 0000:5c:00.1: Port module event: module 0, Cable unplugged"});
}

static void names_that_users_choose_are_no_events(void **state)
{
    CHECK({"EDAC MC0: 1 UE [77]: segfault at 0 ip 1 sp 2 error 4 in x on A1 (page:0x1[400000+1000]"},
          {"nvme nvme0: I/O[77]: segfault at 0 ip 1 sp 2 error 4 in timeout, reset controller[400000+1000]"},
          {"EDAC MC0: 1 UE invoked oom-killer: gfp_mask=0x100cca(GFP_HIGHUSER), order=0"},
          {"app[77]: segfault at 0 in x\\x0a" XID "79, GPU has fallen off the bus."},
          {"Out of memory: Killed process 77 (" XID "79,) total-vm:1kB"},
          {"audit: type=1400 audit(1.2:3): name=\"" CARD "PCIe Bus Error: severity=Uncorrected (Fatal)\""},
          {"traps: 0:2:0: AER: x[77] general protection fault in PCIe Bus Error: severity=Uncorrected (Fatal)"});
}

static void assert_blamed(const char *lines, const char *subjects)
{
    for (int flush_each = 0; flush_each < 2; flush_each++) {
        HWF_CLEANUP(hwf_events_clear) struct hwf_events events = read_lines(lines, "", flush_each);
        HWF_AUTO_STRINGS struct hwf_strings blamed = {0};
        HWF_AUTO_BUFFER struct hwf_buffer text = {0};

        HWF_EACH(effect, events.events) {
            bool is_blamed = effect->severity > HWF_EVENT_INFO;
            HWF_EACH(cause, events.events)
                is_blamed &= !hwf_kernel_event_explains(cause, effect, cause->time.usec - effect->time.usec);
            if (is_blamed)
                hwf_strings_add_unique(&blamed, effect->subject);
        }
        HWF_EACH(subject, blamed)
            hwf_buffer_join(&text, " ", *subject);
        assert_string_equal(hwf_buffer_text(&text), subjects);
    }
}

static void one_fault_blames_one_part_however_fast_its_lines_come(void **state)
{
    assert_blamed(XID "48, a\n" XID "63, a\n" XID "94, a\n" XID "45, a", "gpu:0000:3b:00.0");
    assert_blamed(SXID "20034, Fatal, Link 3\n" XID "79, a", "gpu:0000:3b:00.0");
    assert_blamed("NVRM: Xid (PCI:0000:4b:00): 154, changed from 0x0 (None) to 0x2 (Reboot)\n" XID "79, a\n"
                  "nvidia 0000:3b:00.1: PCIe Bus Error: severity=Uncorrected (Fatal)",
                  "gpu:0000:3b:00.0");
    assert_blamed(XID "79, a\nNVRM: Xid (PCI:0000:4b:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 08",
                  "gpu:0000:3b:00.0");
    assert_blamed("NVRM: Xid (PCI:0000:4b:00): 154, changed from 0x0 (None) to 0x2 (Reboot)\n" XID
                  "154, changed from 0x0 (None) to 0x2 (Reboot)\n" XID "119, a",
                  "gpu:0000:3b:00.0");
    assert_blamed(APEI_MEMORY, "dimm:CPU_1_DIMM_5");
    assert_blamed("EDAC MC0: 1 UE error on unknown memory (page:0x1)\n" APEI_MEMORY, "dimm:CPU_1_DIMM_5");
    assert_blamed(APEI_PCIE, "pci:0000:02:00.0");
    assert_blamed(MCE "CPU 3: Machine Check Exception: 7 Bank 1: bd80000000100134\n" APEI_MEMORY "\n"
                      "EDAC MC0: 1 UE memory read error on A1 (channel:0 page:0x1 offset:0x0)\n"
                      "Memory failure: 0x1: recovery action for dirty LRU page: Recovered",
                  "dimm:A1");
    assert_blamed(MLX5 "Fatal error 1 detected\nmlx5_core 0000:5c:00.0: f:1:(pid 0): Fatal error 1 detected",
                  "pci:0000:5c:00.0");
}

static void two_faults_blame_two_parts(void **state)
{
    assert_blamed(SXID "20034, Fatal, Link 3\n+\n" XID "79, a", "pci:0000:05:00.0 gpu:0000:3b:00.0");
    assert_blamed(XID "79, a\nNVRM: Xid (PCI:0000:4b:00): 79, a", "gpu:0000:3b:00.0 gpu:0000:4b:00.0");
    assert_blamed(XID "79, a\n" CARD "PCIe Bus Error: severity=Uncorrected (Fatal)",
                  "gpu:0000:3b:00.0 pci:0000:02:00.0");
    assert_blamed("EDAC MC0: 1 CE error on A1 (page:0x1)\n" APEI_MEMORY, "dimm:CPU_1_DIMM_5");
}

static void a_report_read_line_by_line_counts_once(void **state)
{
    const char *const reports[] = {
        PORT "AER: Uncorrected (Non-Fatal) error message received from 0000:02:00.0\n" NONFATAL,
        APEI_START("corrected") "  section_type: memory error",
    };

    for (size_t i = 0; i < HWF_COUNT(reports); i++) {
        HWF_CLEANUP(hwf_events_clear) struct hwf_events events = read_lines(reports[i], "", true);
        assert_int_equal(events.events.count, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_kernels_own_records_count),
        cmocka_unit_test(xids_are_read_in_every_drivers_form),
        cmocka_unit_test(no_fault_of_an_application_is_more_than_a_note),
        cmocka_unit_test(a_lost_gpu_is_one_xid_79_with_or_without_the_number),
        cmocka_unit_test(some_xids_are_judged_by_their_text),
        cmocka_unit_test(a_process_cannot_change_an_xid_by_its_name),
        cmocka_unit_test(a_site_overrides_an_xid),
        cmocka_unit_test(sxids),
        cmocka_unit_test(a_pcie_error_is_one_event_on_its_device),
        cmocka_unit_test(recovery_fails_only_where_a_driver_tried),
        cmocka_unit_test(containment_names_the_sender_where_there_is_one),
        cmocka_unit_test(machine_checks_are_judged_by_their_status),
        cmocka_unit_test(memory_errors_name_their_module),
        cmocka_unit_test(each_section_of_firmwares_report_is_one_event),
        cmocka_unit_test(drives_and_adapters),
        cmocka_unit_test(amd_gpus),
        cmocka_unit_test(banners_are_no_events),
        cmocka_unit_test(names_that_users_choose_are_no_events),
        cmocka_unit_test(one_fault_blames_one_part_however_fast_its_lines_come),
        cmocka_unit_test(two_faults_blame_two_parts),
        cmocka_unit_test(a_report_read_line_by_line_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
