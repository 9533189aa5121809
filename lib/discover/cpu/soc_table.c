/*
 * SoCs whose kernels say too little. A size is listed only where one of these gives it:
 *   [sysfs]   the kernel of a recorded phone
 *   [linux]   Linux's device tree of the SoC
 *   [cpuinfo] the referenced figures, not the defaults, in pytorch/cpuinfo's src/arm/cache.c
 *   [design]  ARM's manual, where the design allows no other size
 */
#include <ctype.h>

#include "base/text.h"
#include "discover/cpu/designs.h"

/* clang-format off */
#define A35 {0x41, 0xd04}
#define A53 {0x41, 0xd03}
#define A55 {0x41, 0xd05}
#define A57 {0x41, 0xd07}
#define A72 {0x41, 0xd08}
#define A73 {0x41, 0xd09}
#define A75 {0x41, 0xd0a}
#define KRYO {0x51, 0x205}

/* Each cluster: cores, design, and then L1d, L1i and L2 in KiB. */
static const struct hwf_soc socs[] = {
    {"SDM845",  {{4, A55, 32, 32, 128}, {4, A75, 64, 64, 256}}, true, 2048}, /* [sysfs] */
    {"SDM710",  {{6, A55}, {2, A75, 64, 64}}, true},                         /* [design] */
    {"SDM670",  {{6, A55}, {2, A75, 64, 64}}, true},                         /* [design] */
    {"SDM660",  {{4, A53, 32, 32, 1024}, {4, A73, 64, 64, 1024}}},           /* [cpuinfo] */
    {"SDM636",  {{4, A53, 32, 32, 1024}, {4, A73, 64, 64, 1024}}},           /* [cpuinfo] */
    {"MSM8998", {{4, A53, 32, 32, 1024}, {4, A73, 64, 64, 2048}}},           /* [sysfs], [cpuinfo] */
    {"MSM8996", {{2, KRYO, 0, 0, 512}, {2, KRYO, 0, 0, 1024}}},              /* [cpuinfo] */
    {"APQ8096", {{2, KRYO, 0, 0, 512}, {2, KRYO, 0, 0, 1024}}},              /* the MSM8996 without a modem */
    {"MSM8994", {{4, A53}, {4, A57, 32, 48, 2048}}},                         /* [cpuinfo] */
    {"MSM8976", {{4, A53, 32, 32, 512}, {4, A72, 32, 48, 1024}}},            /* [cpuinfo] */
    {"MSM8956", {{4, A53, 32, 32, 512}, {2, A72, 32, 48, 1024}}},            /* [cpuinfo] */
    {"MSM8953", {{4, A53}, {4, A53}}},
    {"MSM8939", {{4, A53}, {4, A53}}},
    {"MSM8916", {{4, A53, 32, 32, 512}}},                                    /* [cpuinfo] */
    {"EXYNOS7420", {{4, A53, 32, 32, 256}, {4, A57, 32, 48, 2048}}},         /* [cpuinfo] */
    {"MT8183",  {{4, A53, 32, 32, 1024}, {4, A73, 64, 64, 1024}}},           /* [linux] */
    {"MT6799",  {{4, A35}, {4, A53}, {2, A73, 0, 64}}},                      /* [design] */
    {"MT6797",  {{4, A53}, {4, A53}, {2, A72, 32, 48}}},                     /* [design] */
    {"MT6795",  {{4, A53, 32, 32, 1024}, {4, A53, 32, 32, 1024}}},           /* [linux] */
    {"MT6771",  {{4, A53}, {4, A73, 0, 64}}},                                /* [design] */
    {"MT6765",  {{4, A53}, {4, A53}}},
    {"MT6763",  {{4, A53}, {4, A53}}},
    {"MT6762",  {{4, A53}, {4, A53}}},
    {"MT6758",  {{4, A53}, {4, A53}}},
    {"MT6757",  {{4, A53}, {4, A53}}},
    {"MT6755",  {{4, A53}, {4, A53}}},
    {"MT6753",  {{4, A53}, {4, A53}}},
    {"MT6752",  {{4, A53}, {4, A53}}},
    {"MT6750",  {{4, A53}, {4, A53}}},
    {"MT6739",  {{4, A53}}},
    {"MT6738",  {{4, A53}, {4, A53}}}, /* only one cluster works, and its kernels number that 4 to 7 */
    {"MT6737",  {{4, A53}}},
};
/* clang-format on */

const struct hwf_soc *hwf_soc_find(const char *name)
{
    for (size_t i = 0; i < HWF_COUNT(socs); i++) {
        const char *rest = hwf_text_after(name, socs[i].name);
        if (rest && !isdigit((unsigned char)*rest))
            return &socs[i];
    }
    return NULL;
}

const struct hwf_soc_cluster *hwf_soc_cluster_of(const struct hwf_soc *soc, int cpu)
{
    for (const struct hwf_soc_cluster *cluster = soc->clusters; cluster->cores > 0; cluster++) {
        cpu -= cluster->cores;
        if (cpu < 0)
            return cluster;
    }
    return NULL;
}
