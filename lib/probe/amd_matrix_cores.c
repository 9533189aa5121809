#include "probe/amd_matrix_cores.h"

#include <stddef.h>

#include "base/text.h"

#define CDNA .instruction = "mfma", .macro = "MFMA", .wave_size = 64, .sum_width = 4
#define RDNA(name) .instruction = "wmma", .macro = (name), .wave_size = 32, .sum_width = 8, .inexact = true

static const struct hwf_amd_matrix_cores rows[] = {
    {.target = "gfx908", CDNA},
    {.target = "gfx90a", CDNA},
    {.target = "gfx94", CDNA},
    {.target = "gfx950", CDNA},
    {.target = "gfx110", RDNA("WMMA_GFX11")},
    {.target = "gfx115", RDNA("WMMA_GFX11")},
    {.target = "gfx120", RDNA("WMMA_GFX12")},
};

const struct hwf_amd_matrix_cores *hwf_amd_matrix_cores_of(const char *target)
{
    for (size_t i = 0; i < HWF_COUNT(rows); i++)
        if (hwf_text_after(target, rows[i].target))
            return &rows[i];
    return NULL;
}
