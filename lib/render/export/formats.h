/* The rows of hwf_exports, one file each, and what they share. */
#pragma once

#include "base/cleanup.h"
#include "base/text.h"
#include "match/capabilities.h"
#include "render/export/export.h"
#include "render/export/node_groups.h"

typedef int hwf_export_writer(const struct hwf_export_input *input, struct hwf_buffer *out, struct hwf_strings *notes,
                              struct hwf_error *error);

hwf_export_writer hwf_export_clustercockpit, hwf_export_slurm, hwf_export_gres, hwf_export_slurm_extra, hwf_export_nfd,
    hwf_export_htcondor;

/* SUBCLUSTERS is documents of hwf_export_clustercockpit() with ",\n" between them. NAME may be NULL. */
int hwf_clustercockpit_cluster(const char *name, const char *subclusters, struct hwf_buffer *out,
                               struct hwf_strings *notes, struct hwf_error *error);

/* Adds one line to NOTES, which may be NULL. Without memory, or past the first 100, the note is dropped. */
HWF_PRINTF(2, 3) void hwf_export_note(struct hwf_strings *notes, const char *format, ...);

/* A new string: the machine's name up to its first dot, or "localhost", with a note, where it has no usable one. */
char *hwf_export_host(const struct hwf_facts *facts, struct hwf_strings *notes);

/* Whether the setting gpu-vendor admits GPU. */
bool hwf_export_wants_gpu(const struct hwf_export_settings *settings, const struct hwf_gpu *gpu);

/* Tells how to get measurements, and why there are none yet. WHAT says what the document lacks. */
void hwf_export_note_unmeasured(const struct hwf_facts *facts, const char *what, struct hwf_strings *notes);
/* The finding for which the machine is no pattern for others of its kind, or NULL. */
const struct hwf_finding *hwf_export_degraded_by(const struct hwf_facts *facts);
void hwf_export_note_degraded(const struct hwf_facts *facts, struct hwf_strings *notes);
/* Tells where a vendor library has not answered, so that the GPUs may be described in part only. */
void hwf_export_note_probes(const struct hwf_facts *facts, struct hwf_strings *notes);

/* A new object of integers, strings and arrays of strings, by each row's label. What is unknown is left out. */
json_t *hwf_labels(const struct hwf_export_input *input);

/* Whether the array WORDS holds WORD. */
bool hwf_labels_contain(const json_t *words, const char *word);

/*
 * A new string of TEXT's ASCII letters and digits, without trade marks, and with JOINER between its words. Any of KEPT
 * that stands alone between two words stays, and "+" after a word becomes "plus". It may be empty.
 */
char *hwf_label_text(const char *text, char joiner, const char *kept);
