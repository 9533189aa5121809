/*
 * No standard says how slots are named, so each way that vendors use is tried in turn. A way is taken only where it
 * reads every filled slot, and what it reads is a board that the CPUs could have.
 */
#include "discover/memory/slots.h"

#include <ctype.h>
#include <limits.h>
#include <regex.h>

#include "base/cleanup.h"
#include "base/text.h"

enum field {
    LOCATOR,
    BANK
};

/* The second group of the pattern is the label. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the optional column comes last */
struct naming {
    enum field field;
    const char *pattern;
    bool only_if_one_each; /* the label may as well be of half a socket, or of a controller */
};

#define CPU_NUMBER "(CPU|PROC|SOCKET|SrcID#)[ _]*([0-9]+)"
#define CHANNEL_NAME "()(((Node|Controller) ?[0-9]+[-_ ])?Channel ?([0-9]+|[A-Z]))([^A-Z]|$)"
#define LETTER_AND_NUMBER "^(DIMM[_ ]?)?([A-H])[1-9][0-9]?$"

static const struct naming socket_namings[] = {
    {LOCATOR, CPU_NUMBER},
    {LOCATOR, "(^|[_ ])P([0-9]+)[-_ ]"},      /* P1-DIMMA1, DIMM_P0_A0 */
    {LOCATOR, "^(DIMM)([0-9])[0-9]{2}( |$)"}, /* Huawei: socket, channel, slot */
    {BANK, CPU_NUMBER},
    {BANK, "(^|/)P([0-9]+)([-_ ]|$)"},
    {BANK, "(^|_)Node ?([0-9]+)[_ ](Channel|Bank0)"},
    {LOCATOR, "(^)Node ?([0-9]+)[_ ](Channel|Dimm)"},
    {BANK, "(^)Node ([0-9]+)$", true},
};

static const struct naming channel_namings[] = {
    {LOCATOR, "(^|DIMM|CH|[-_ ])([A-Z])[-_]?[0-9]?$"}, /* CPU1_DIMM_A1, P1-DIMMA1, CHA_0 */
    {LOCATOR, "(DIMM)[-_ ]*[0-9]([A-Z])$"},
    {LOCATOR, "(_C)([0-9]+)D[0-9]$"},
    {LOCATOR, "^(DIMM[0-9])([0-9])[0-9]( |$)"},
    {LOCATOR, "^(CPU_)(SrcID#.*_Chan#[0-9]+)_DIMM#[0-9]$"}, /* Intel's EDAC */
    {BANK, CHANNEL_NAME},
    {LOCATOR, CHANNEL_NAME},
    {BANK, "^(CPU[0-9]_)([A-Z])[0-9]$"},
};

/* Boards on which the slots of a channel have neighbouring numbers. */
static const char *const neighbour_products[] = {"ProLiant",    "Synergy",  "HP Z",
                                                 "ThinkSystem", "System x", "Flex System"};

int hwf_slots_add(struct hwf_slots *slots, const char *locator, const char *bank, ptrdiff_t module)
{
    struct hwf_slot *slot = HWF_LIST_ADD(*slots);

    if (!slot)
        return -ENOMEM;
    *slot = (struct hwf_slot){.module = module, .socket = HWF_UNPLACED, .channel = HWF_UNPLACED};
    snprintf(slot->locator, sizeof slot->locator, "%s", locator ? locator : "");
    snprintf(slot->bank, sizeof slot->bank, "%s", bank ? bank : "");
    return 0;
}

struct hwf_short_text hwf_slot_name(const struct hwf_slots *slots, const struct hwf_slot *slot)
{
    HWF_EACH(other, *slots)
        if (other != slot && *slot->bank && strcmp(other->locator, slot->locator) == 0)
            return hwf_format_short("%s %s", slot->bank, slot->locator);
    return hwf_format_short("%s", slot->locator);
}

/* What is read from the slots' names, by the slots' indexes. An empty label is none. */
struct reading {
    struct hwf_slots *slots;
    const struct hwf_board *board;
    struct hwf_short_text *labels;
};

#define LABEL(reading, slot) ((reading)->labels[(slot) - (reading)->slots->items].text)

/* Whether every filled slot has a label. */
static bool read_labels(struct reading *reading, const struct naming *naming)
{
    regex_t regex;
    regmatch_t groups[3];
    bool all = true;

    if (regcomp(&regex, naming->pattern, REG_EXTENDED | REG_ICASE) != 0)
        return false;
    HWF_EACH(slot, *reading->slots) {
        const char *text = naming->field == LOCATOR ? slot->locator : slot->bank;
        bool fits = all && regexec(&regex, text, HWF_COUNT(groups), groups, 0) == 0;

        snprintf(LABEL(reading, slot), sizeof reading->labels->text, "%.*s",
                 fits ? (int)(groups[2].rm_eo - groups[2].rm_so) : 0, fits ? text + groups[2].rm_so : "");
        all &= fits || slot->module < 0;
    }
    regfree(&regex);
    return all;
}

/* The number that ends the slot's name, as in "PROC 1 DIMM 12"; 0 for none. */
static int number_of(const struct hwf_slot *slot)
{
    const char *digits = slot->locator + strlen(slot->locator);

    while (digits > slot->locator && isdigit((unsigned char)digits[-1]))
        digits--;
    return strlen(digits) <= 3 ? (int)strtol(digits, NULL, 10) : 0;
}

/* Labels are letters or numbers. One that is too high for a bit of a mask is none. */
static uint64_t socket_bit(const char *label)
{
    long number = isalpha((unsigned char)*label) ? toupper((unsigned char)*label) - 'A' : strtol(label, NULL, 10);

    return *label && number < 64 ? UINT64_C(1) << number : 0;
}

/* The CPUs are in the sockets that have modules, and then in the first of the others. */
static bool take_sockets(struct reading *reading, bool only_if_one_each)
{
    uint64_t named = 0, fitted = 0;
    int sockets = reading->board->sockets;

    HWF_EACH(slot, *reading->slots) {
        uint64_t bit = socket_bit(LABEL(reading, slot));
        if (slot->module >= 0 && !bit)
            return false;
        named |= bit;
        fitted |= slot->module >= 0 ? bit : 0;
    }
    if (__builtin_popcountll(fitted) > sockets || (only_if_one_each && __builtin_popcountll(named) != sockets))
        return false;
    for (uint64_t bit = 1; bit && __builtin_popcountll(fitted) < sockets; bit <<= 1)
        fitted |= named & bit;
    HWF_EACH(slot, *reading->slots) {
        uint64_t bit = socket_bit(LABEL(reading, slot));
        slot->socket = bit & fitted ? __builtin_popcountll(fitted & (bit - 1)) : HWF_UNPLACED;
    }
    return true;
}

static bool read_sockets(struct reading *reading)
{
    for (size_t i = 0; i < HWF_COUNT(socket_namings); i++)
        if (read_labels(reading, &socket_namings[i]) && take_sockets(reading, socket_namings[i].only_if_one_each))
            return true;
    return false;
}

static void forget_channels(struct hwf_slots *slots)
{
    HWF_EACH(slot, *slots)
        slot->channel = HWF_UNPLACED;
}

/* Numbers the channels as they first appear. Returns how many there are, or 0 where the labels cannot be channels. */
static int number_channels(struct reading *reading, enum field field, bool has_sockets)
{
    int count = 0;

    forget_channels(reading->slots);
    HWF_EACH(first, *reading->slots) {
        if (first->channel != HWF_UNPLACED || !*LABEL(reading, first) || (has_sockets && first->socket == HWF_UNPLACED))
            continue;
        int members = 0;
        for (struct hwf_slot *slot = first; slot < reading->slots->items + reading->slots->count; slot++) {
            if (slot->socket != first->socket || strcmp(LABEL(reading, slot), LABEL(reading, first)) != 0)
                continue;
            /* A name that comes twice is of two sockets, or of two controllers. */
            if (++members > HWF_MAX_SLOTS_PER_CHANNEL ||
                (slot != first && field == LOCATOR && strcmp(slot->locator, first->locator) == 0))
                return 0;
            slot->channel = count;
        }
        count++;
    }
    return count;
}

/* Those of SOCKET with a module. */
static int count_filled(const struct hwf_slots *slots, int socket)
{
    bool seen[HWF_MAX_SLOTS] = {0};
    int count = 0;

    HWF_EACH(slot, *slots)
        if (slot->module >= 0 && slot->socket == socket && !seen[slot->channel]) {
            seen[slot->channel] = true;
            count++;
        }
    return count;
}

static bool fits_board(const struct hwf_slots *slots, const struct hwf_board *board)
{
    for (int socket = 0; socket < board->sockets; socket++)
        if (count_filled(slots, socket) > board->channels)
            return false;
    return count_filled(slots, HWF_UNPLACED) <= board->sockets * board->channels;
}

/* Where the letters run on from one socket to the next, and all are listed, their order tells the socket. */
static void derive_sockets(struct reading *reading, int channels)
{
    const struct hwf_board *board = reading->board;

    if (channels % board->channels != 0 || channels < board->sockets * board->channels)
        return;
    HWF_EACH(slot, *reading->slots)
        reading->labels[slot - reading->slots->items] = slot->channel == HWF_UNPLACED
                                                            ? (struct hwf_short_text){""}
                                                            : hwf_format_short("%d", slot->channel / board->channels);
    if (!take_sockets(reading, false))
        return;
    HWF_EACH(slot, *reading->slots)
        if (slot->socket == HWF_UNPLACED)
            slot->channel = HWF_UNPLACED;
}

static bool read_channels(struct reading *reading, bool has_sockets)
{
    const struct hwf_board *board = reading->board;

    for (const struct naming *naming = channel_namings; naming < channel_namings + HWF_COUNT(channel_namings);
         naming++) {
        int channels = read_labels(reading, naming) ? number_channels(reading, naming->field, has_sockets) : 0;
        /* Banks of the same name may be of two sockets. */
        bool may_repeat = !has_sockets && board->sockets > 1 && naming->field == BANK && channels <= board->channels;

        if (channels == 0 || may_repeat || !fits_board(reading->slots, board))
            continue;
        if (!has_sockets)
            derive_sockets(reading, channels);
        return true;
    }
    forget_channels(reading->slots);
    return false;
}

/* On Dell's servers the letter is the socket, and the number the order of filling. Resellers put their name on them. */
static bool read_order_of_filling(struct reading *reading)
{
    const struct hwf_board *board = reading->board;
    int highest = 0;

    if (!read_labels(reading, &(struct naming){LOCATOR, LETTER_AND_NUMBER}))
        return false;
    HWF_EACH(slot, *reading->slots) {
        if (!*LABEL(reading, slot) && *slot->locator && strcmp(slot->locator + 1, "0") == 0)
            return false;
        highest = *LABEL(reading, slot) ? HWF_MAX(highest, number_of(slot)) : highest;
    }
    bool is_dell = hwf_text_after(board->system->product, "PowerEdge") && board->channels > HWF_MAX_SLOTS_PER_CHANNEL;
    if ((highest <= HWF_MAX_SLOTS_PER_CHANNEL && !is_dell) || highest > board->channels * HWF_MAX_SLOTS_PER_CHANNEL ||
        !take_sockets(reading, false))
        return false;
    HWF_EACH(slot, *reading->slots)
        if (slot->socket != HWF_UNPLACED)
            slot->channel = slot->socket * board->channels + (number_of(slot) - 1) % board->channels;
    return true;
}

static bool has_neighbours_on_a_channel(const struct hwf_system *system)
{
    for (size_t i = 0; i < HWF_COUNT(neighbour_products); i++)
        if (hwf_text_after(system->product, neighbour_products[i]))
            return true;
    return false;
}

/* Only where the numbers have no gap, and every channel has as many slots. */
static bool place_neighbours(struct hwf_slots *slots, const struct hwf_board *board, int socket)
{
    int count = 0, lowest = INT_MAX, highest = 0;

    HWF_EACH(slot, *slots)
        if (slot->socket == socket) {
            count++;
            lowest = HWF_MIN(lowest, number_of(slot));
            highest = HWF_MAX(highest, number_of(slot));
        }
    int each = count / board->channels;
    if (each < 1 || each > HWF_MAX_SLOTS_PER_CHANNEL || count % board->channels != 0 || highest - lowest + 1 != count)
        return false;
    HWF_EACH(slot, *slots)
        if (slot->socket == socket)
            slot->channel = socket * board->channels + (number_of(slot) - lowest) / each;
    return true;
}

static void read_numbers(struct hwf_slots *slots, const struct hwf_board *board)
{
    bool placed = slots->lists_empty_ones && has_neighbours_on_a_channel(board->system);

    for (int socket = 0; placed && socket < board->sockets; socket++)
        placed = place_neighbours(slots, board, socket);
    if (!placed)
        forget_channels(slots);
}

int hwf_slots_place(struct hwf_slots *slots, const struct hwf_board *board)
{
    if (slots->count > HWF_MAX_SLOTS || board->sockets < 1 || board->sockets * board->channels > HWF_MAX_SLOTS)
        return 0;

    HWF_AUTO_FREE struct hwf_short_text *labels = calloc(slots->count + 1, sizeof *labels);
    struct reading reading = {.slots = slots, .board = board, .labels = labels};
    if (!labels)
        return -ENOMEM;
    if (read_order_of_filling(&reading))
        return 0;

    bool has_sockets = read_sockets(&reading);
    if (!read_channels(&reading, has_sockets) && has_sockets)
        read_numbers(slots, board);
    return 0;
}
