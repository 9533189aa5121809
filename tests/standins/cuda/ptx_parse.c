/* Trusts the text to be well formed, which ptxas checks. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "ptx.h"

/* What a register holds before it is written. */
#define JUNK UINT64_C(0xdeadbeefdeadbeef)

struct parser {
    const char *next;
    char token[96];
    struct ptx_kernel *kernel;
};

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || (letter && strchr("_.%:", letter));
}

/* A token is a word or one sign. Returns an empty one at the end. */
static const char *advance(struct parser *parser)
{
    const char *start = parser->next + strspn(parser->next, " \t\n"), *end = start;

    while (is_in_word(*end))
        end++;
    if (end == start && *end)
        end++;
    snprintf(parser->token, sizeof parser->token, "%.*s", (int)(end - start), start);
    parser->next = end;
    return parser->token;
}

static bool is(const struct parser *parser, const char *text)
{
    return hwf_text_equal(parser->token, text);
}

static void skip_to(struct parser *parser, const char *text)
{
    while (*parser->token && !is(parser, text))
        advance(parser);
}

static uint64_t initial_value(const char *name)
{
    if (hwf_text_after(name, "0f") || hwf_text_after(name, "0d"))
        return strtoull(name + 2, NULL, 16);
    return isdigit((unsigned char)*name) ? strtoull(name, NULL, 0) : JUNK;
}

static uint8_t slot(struct ptx_kernel *kernel, const char *name)
{
    HWF_EACH(known, kernel->slot_names)
        if (hwf_text_equal(*known, name))
            return known - kernel->slot_names.items;
    if (kernel->slot_names.count == PTX_MAX_SLOTS || hwf_strings_add(&kernel->slot_names, name) < 0)
        abort();
    kernel->initial[kernel->slot_names.count - 1] = initial_value(name);
    return kernel->slot_names.count - 1;
}

static void parse_entry(struct parser *parser, struct ptx_module *module)
{
    static const char *const first_slots[] = {"1", "%tid.x", "%ctaid.x", "%nctaid.x", "%clock64", "%globaltimer"};

    parser->kernel = HWF_LIST_ADD(module->kernels);
    parser->kernel->name = strdup(advance(parser));
    for (size_t i = 0; i < HWF_COUNT(first_slots); i++)
        slot(parser->kernel, first_slots[i]);
    while (*advance(parser) && !is(parser, ")"))
        if (is(parser, ".u64")) {
            slot(parser->kernel, advance(parser));
            parser->kernel->parameters++;
        }
    skip_to(parser, "{");
}

/* .shared .align ALIGNMENT .TYPE NAME[COUNT]; */
static void parse_shared(struct parser *parser)
{
    struct ptx_kernel *kernel = parser->kernel;

    advance(parser);
    size_t alignment = strtoul(advance(parser), NULL, 10);
    size_t element_bytes = strtoul(advance(parser) + 2, NULL, 10) / 8;
    size_t start = (kernel->shared_bytes + alignment - 1) / alignment * alignment;
    kernel->initial[slot(kernel, advance(parser))] = start;
    skip_to(parser, "[");
    kernel->shared_bytes = start + element_bytes * strtoul(advance(parser), NULL, 10);
    skip_to(parser, ";");
}

static void read_first_type(const char *opcode, struct ptx_instruction *instruction)
{
    for (const char *dot = strchr(opcode, '.'); dot && !instruction->bytes; dot = strchr(dot + 1, '.'))
        if (strchr("ubf", dot[1]) && isdigit((unsigned char)dot[2])) {
            instruction->bytes = strtoul(dot + 2, NULL, 10) / 8;
        }
}

static bool parse_instruction(struct parser *parser)
{
    struct ptx_instruction *instruction = HWF_LIST_ADD(parser->kernel->instructions);

    if (is(parser, "@")) {
        instruction->guard_negated = hwf_text_equal(advance(parser), "!");
        instruction->guard = slot(parser->kernel, instruction->guard_negated ? advance(parser) : parser->token);
        advance(parser);
    }
    if (!(instruction->action = ptx_find_action(parser->token)))
        return false;
    instruction->is_shared = strstr(parser->token, ".shared");
    read_first_type(parser->token, instruction);
    while (*advance(parser) && !is(parser, ";") && instruction->count < PTX_MAX_OPERANDS) {
        if (is(parser, "+"))
            instruction->offset = strtoul(advance(parser), NULL, 0);
        else if (is_in_word(*parser->token))
            instruction->operands[instruction->count++] = slot(parser->kernel, parser->token);
    }
    return is(parser, ";");
}

static bool parse_statement(struct parser *parser, struct ptx_module *module)
{
    size_t length = strlen(parser->token);

    if (is(parser, ".entry")) {
        parse_entry(parser, module);
    } else if (!parser->kernel || is(parser, "}")) {
        parser->kernel = NULL;
    } else if (is(parser, ".shared")) {
        parse_shared(parser);
    } else if (is(parser, ".reg") || is(parser, ".pragma")) {
        skip_to(parser, ";");
    } else if (parser->token[length - 1] == ':') {
        parser->token[length - 1] = '\0';
        parser->kernel->initial[slot(parser->kernel, parser->token)] = parser->kernel->instructions.count;
    } else {
        return parse_instruction(parser);
    }
    return true;
}

bool ptx_parse(const char *text, struct ptx_module *ret, char *log, size_t log_bytes)
{
    struct parser parser = {.next = text};

    while (*advance(&parser))
        if (!parse_statement(&parser, ret)) {
            snprintf(log, log_bytes, "the interpreter does not know '%s'", parser.token);
            ptx_clear(ret);
            return false;
        }
    return true;
}

void ptx_clear(struct ptx_module *module)
{
    HWF_EACH(kernel, module->kernels) {
        free(kernel->name);
        hwf_strings_clear(&kernel->slot_names);
        free(kernel->instructions.items);
    }
    free(module->kernels.items);
    *module = (struct ptx_module){0};
}
