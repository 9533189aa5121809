/* Durations, sizes, times, CPU lists and addresses. */
#include "base/clock.h"
#include "base/cpus.h"
#include "base/time_range.h"
#include "harness.h"
#include "node/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HWF_AUTO_FREE char *text = fuzz_text(data, size);
    HWF_AUTO_BITMAP hwloc_bitmap_t cpus = NULL;
    struct hwf_address address;
    struct hwf_time_range range;
    struct hwf_time time;
    int64_t value, again;

    if (hwf_parse_duration(text, &value, NULL) == 0)
        REQUIRE(hwf_parse_duration(hwf_format_duration(value).text, &again, NULL) == 0 && again <= value);
    if (hwf_parse_size(text, &value, NULL) == 0)
        REQUIRE(value >= 0 && *hwf_format_bytes(value).text);
    if (hwf_parse_time(text, &time) == 0)
        REQUIRE(time.usec >= 0 && *hwf_format_time(time).text);
    if (hwf_time_range_parse(text, text, hwf_time_now(), &range, NULL) == 0 && range.since.known)
        REQUIRE(hwf_time_range_contains(&range, range.since) && range.since.usec >= 0);
    if (hwf_cpus_parse(text, &cpus) == 0)
        REQUIRE(hwloc_bitmap_weight(cpus) >= 0 && hwloc_bitmap_last(cpus) < HWF_CPU_LIMIT);
    if (hwf_address_parse(text, &address, NULL) == 0)
        REQUIRE(*address.port || *address.unix_socket.sun_path);
    return 0;
}
