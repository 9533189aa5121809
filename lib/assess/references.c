#include "assess/references.h"

#include "assess/reference_choice.h"
#include "assess/reference_files.h"
#include "base/text.h"

struct choice {
    const struct hwf_reference_file *file;  /* may have no value */
    const struct hwf_reference_file *rival; /* as good a choice */
    bool is_by_name;
    const char *problem; /* of a file that bears on the choice */
    bool is_incomplete;  /* such a file has never been read */
};

struct hwf_references {
    struct hwf_sources *sources;
    void (*changed)(void *userdata);
    void *userdata;
    struct hwf_reference_files files;

    /* For each file, what hwf_reference_name_match() said. Host lists can be long, so this is kept. */
    bool has_matches;
    int matches[HWF_MAX_REFERENCES];
    struct hwf_error wrong_name;

    struct choice choice;
};

static void on_files(void *userdata)
{
    struct hwf_references *references = userdata;

    references->has_matches = false;
    references->choice = (struct choice){0};
    references->changed(references->userdata);
}

struct hwf_references *hwf_references_new(struct hwf_sources *sources, void (*changed)(void *userdata), void *userdata)
{
    struct hwf_references *references = malloc(sizeof *references);

    if (references)
        *references = (struct hwf_references){.sources = sources,
                                              .changed = changed,
                                              .userdata = userdata,
                                              .files = {.changed = on_files, .userdata = references}};
    return references;
}

void hwf_references_free(struct hwf_references *references)
{
    if (references)
        hwf_reference_files_clear(&references->files);
    free(references);
}

void hwf_references_refresh(struct hwf_references *references, const char *path)
{
    if (!path)
        references->choice = (struct choice){0};
    hwf_reference_files_refresh(&references->files, references->sources, path);
}

static void match_names(struct hwf_references *references)
{
    const struct hwf_reference_files *files = &references->files;
    struct hwf_error error;

    references->wrong_name = (struct hwf_error){0};
    for (size_t i = 0; i < files->list.count; i++) {
        references->matches[i] = hwf_reference_name_match(files->list.items[i].name, files->hostname, &error);
        if (references->matches[i] < 0)
            hwf_error_set(&references->wrong_name, "cannot use a file in %s: %s", files->path, error.message);
    }
    references->has_matches = true;
}

/* The shortest list wins, so that n5.json is an exception to n[1-9].json. */
static struct choice choose_by_name(const struct hwf_references *references)
{
    const struct hwf_reference_file_list *list = &references->files.list;
    struct choice choice = {.is_by_name = true};
    int fewest = INT_MAX;

    HWF_EACH(file, *list) {
        int hosts = references->matches[file - list->items];

        if (hosts > 0 && hosts < fewest) {
            choice = (struct choice){.file = file, .is_by_name = true, .problem = file->problem};
            fewest = hosts;
        } else if (hosts == fewest && !choice.rival) {
            choice.rival = file;
        }
    }
    choice.is_incomplete = choice.file && !choice.file->value;
    return choice;
}

static int choose_by_model(struct hwf_references *references, const struct hwf_facts *facts,
                           const struct hwf_baseline *own)
{
    const struct hwf_reference_file_list *list = &references->files.list;
    const struct hwf_baseline *candidates[HWF_MAX_REFERENCES] = {0};
    struct choice *choice = &references->choice;
    struct hwf_reference_choice found;

    *choice = (struct choice){0};
    for (size_t i = 0; i < list->count; i++) {
        const struct hwf_reference_file *file = &list->items[i];
        bool has_wrong_name = references->matches[i] < 0;

        if (hwf_reference_name_is_list(file->name) && !has_wrong_name)
            continue;
        candidates[i] = has_wrong_name ? NULL : file->value;
        choice->is_incomplete |= !candidates[i];
        if (!choice->problem)
            choice->problem = has_wrong_name ? references->wrong_name.message : file->problem;
    }
    int r = hwf_choose_reference(candidates, list->count, facts, own, &found);

    /* While their own file is torn, the CPU nodes must not be drained for lacking the GPUs of another. */
    if (r >= 0 && found.nearest >= 0 && (found.is_close || !choice->is_incomplete)) {
        choice->file = &list->items[found.nearest];
        choice->rival = found.rival >= 0 ? &list->items[found.rival] : NULL;
    }
    return r;
}

int hwf_references_choose(struct hwf_references *references, const struct hwf_facts *facts,
                          const struct hwf_baseline *own)
{
    struct hwf_reference_files *files = &references->files;
    const struct hwf_reference_file *first = files->list.count > 0 ? files->list.items : NULL;

    if (hwf_reference_files_set_host(files, facts->topology.hostname))
        references->has_matches = false;
    if (!files->is_folder || (!first && !files->is_partial)) {
        references->choice = (struct choice){
            .file = first, .problem = first ? first->problem : NULL, .is_incomplete = !first || !first->value};
        return 0;
    }
    if (!references->has_matches)
        match_names(references);
    references->choice = choose_by_name(references);
    references->choice.is_incomplete |= !references->choice.file;
    return references->choice.file || files->is_partial ? 0 : choose_by_model(references, facts, own);
}

const struct hwf_baseline *hwf_references_chosen(const struct hwf_references *references)
{
    return references->choice.file ? references->choice.file->value : NULL;
}

bool hwf_references_are_missing(const struct hwf_references *references)
{
    return references->files.wanted_path && !hwf_references_chosen(references) &&
           (references->choice.is_incomplete || *references->files.problem.message);
}

static void report_unreadable(struct hwf_assessment *assessment, const char *message)
{
    hwf_report(assessment, HWF_REFERENCE_UNREADABLE, HWF_STATUS_UNKNOWN, "reference", json_string("readable"),
               json_string("unreadable"), "%s", message);
}

static void report_too_many(const struct hwf_reference_files *files, struct hwf_assessment *assessment)
{
    struct hwf_error error;

    hwf_error_set(&error, "no file in %s names this host, and more than %d are too many to choose from by model",
                  files->path, HWF_MAX_REFERENCES);
    report_unreadable(assessment, error.message);
}

static void report_rival(const struct hwf_references *references, struct hwf_assessment *assessment)
{
    const struct choice *choice = &references->choice;
    struct hwf_finding *finding = hwf_report(
        assessment, HWF_REFERENCE_MISMATCH, HWF_STATUS_WARNING, "reference", hwf_json_text(choice->rival->name),
        hwf_json_text(choice->file->name), "this node is compared with %s in %s, but %s %s", choice->file->name,
        references->files.path, choice->rival->name,
        choice->is_by_name ? "names it too" : "would fit too if the node has lost parts");

    if (finding)
        hwf_text_set(&finding->action, "Check that the node has all its parts. Name the files by their hosts, like "
                                       "gpu[01-16].json, so that each host is in one.");
}

static void report_no_fit(const struct hwf_references *references, struct hwf_assessment *assessment)
{
    struct hwf_finding *finding = hwf_report(
        assessment, HWF_REFERENCE_MISMATCH, HWF_STATUS_WARNING, "reference", json_string("a fitting file"),
        json_string("none"), "no file in %s names this host or has its CPU and board", references->files.path);

    if (finding)
        hwf_text_set(&finding->action, "Check that the right parts were delivered, or add a file that 'hwfacts "
                                       "baseline export' made on a good node of this model.");
}

void hwf_references_report(const struct hwf_references *references, struct hwf_assessment *assessment)
{
    const struct hwf_reference_files *files = &references->files;
    const struct choice *choice = &references->choice;

    if (*files->problem.message)
        report_unreadable(assessment, files->problem.message);
    else if (choice->problem)
        report_unreadable(assessment, choice->problem);
    else if (files->is_partial && !choice->file)
        report_too_many(files, assessment);

    if (choice->file && choice->rival)
        report_rival(references, assessment);
    else if (files->is_folder && !choice->file && !choice->is_incomplete)
        report_no_fit(references, assessment);
}
