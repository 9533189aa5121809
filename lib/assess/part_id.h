/* A short id for a drain's reason, by which a GPU, card or port is found after a boot has changed its address or name.
 */
#pragma once

#include "model/part.h"

/* The id of the part that FINDING is about, or NULL. It borrows from the arguments. */
const char *hwf_part_id_of(const struct hwf_facts *facts, const struct hwf_finding *finding);

/* The subject that FINDING, whose part_id is such an id, would have now. Empty unless exactly one part has the id. */
struct hwf_part_text hwf_part_id_locate(const struct hwf_facts *facts, const struct hwf_finding *finding);
