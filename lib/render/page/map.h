/* What the files that draw the map share. */
#pragma once

#include "base/json.h"
#include "render/page/marks.h"
#include "render/page/parts.h"

/* A core, a GPU, a card or a module, and where it is drawn. */
struct hwf_tile {
    enum hwf_part_type type;
    const void *entry;
    const struct hwf_core *was; /* of a core that has lost a thread: what it was */
    bool is_lost;
    struct hwf_integer package;
    struct hwf_integer numa_node; /* unknown where the machine has no such node now */
};

struct hwf_tiles {
    HWF_LIST_MEMBERS(struct hwf_tile);
};

struct hwf_map {
    struct hwf_buffer *out;
    const struct hwf_facts *facts;
    struct hwf_marks marks;
    struct hwf_tiles tiles; /* by type, and then as they are drawn */
};

/* Fills TILES with the present parts, and with the lost ones that have a mark. */
int hwf_map_list_tiles(struct hwf_map *map, const struct hwf_page_input *input);

/* Opens a <div> of CLASSES that names SUBJECT, and has the severity of the worst mark on ENTRY. The tag stays open. */
void hwf_map_open(const struct hwf_map *map, const char *classes, const char *subject, const void *entry);
/* Writes the codes of the findings on ENTRY, as links to them. */
void hwf_map_codes(const struct hwf_map *map, const void *entry);
/* Draws a box for each finding inside ENTRY. */
void hwf_map_draw_inside(const struct hwf_map *map, const void *entry, const char *classes);

void hwf_map_draw_tile(const struct hwf_map *map, const struct hwf_tile *tile);
