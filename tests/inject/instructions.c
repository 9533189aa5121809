/* Classes of x86 instructions, and how to spoil the result of one. */
#include <Zydis/Zydis.h>
#include <cpuid.h>
#include <elf.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/macros.h"
#include "inject.h"

/* Each takes some microseconds, in which the program would have run tens of thousands. */
#define MAX_STEPS 64

#define XSAVE_BYTES 16384
#define XSAVE_XMM_OFFSET 160
#define XSAVE_HEADER_OFFSET 512

enum xsave_component {
    XMM = 1,
    YMM_HIGH = 2,
    ZMM_HIGH = 6,
    ZMM_16_TO_31 = 7
};

enum destination {
    REGISTER,
    MEMORY,
    LOCKED_MEMORY
};

static const struct instruction_class {
    const char *name;
    const char *mnemonics;
    enum destination destination;
} classes[] = {
    {"fma", "vf?(n)m@(add|sub)*p[sd]", REGISTER},
    {"vector-add", "?(v)@(add|sub)p[sd]", REGISTER},
    {"vector-multiply", "?(v)mulp[sd]", REGISTER},
    {"divide", "?(v)@(div|sqrt)[ps][sd]", REGISTER},
    {"scalar", "?(v)@(add|sub|mul|f?(n)m@(add|sub)*)s[sd]", REGISTER},
    {"vector-integer", "?(v)p@(add|sub|mul|madd)*", REGISTER},
    {"shuffle", "?(v)@(?(p)shuf|perm|?(p)unpck|palign)*", REGISTER},
    {"integer-multiply", "?(i)mul?(x)", REGISTER},
    {"integer-divide", "?(i)div", REGISTER},
    {"crc", "crc32", REGISTER},
    {"aes", "?(v)aes*", REGISTER},
    {"sha", "sha*", REGISTER},
    {"carryless", "?(v)pclmul*", REGISTER},
    {"copy", "@(movs[bwdq]|?(v)mov@(dq[ua]|[ua]p[sd]|ntdq|ntp[sd])*)", MEMORY},
    {"atomic", "*", LOCKED_MEMORY},
};

struct instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct user_regs_struct before;
};

const struct instruction_class *find_instruction_class(const char *name)
{
    for (size_t i = 0; i < HWF_COUNT(classes); i++)
        if (strcmp(classes[i].name, name) == 0)
            return &classes[i];
    return NULL;
}

/* NULL for any but a general register. */
static unsigned long long *general_register(struct user_regs_struct *all, ZydisRegister name)
{
    unsigned long long *places[] = {&all->rax, &all->rcx, &all->rdx, &all->rbx, &all->rsp, &all->rbp,
                                    &all->rsi, &all->rdi, &all->r8,  &all->r9,  &all->r10, &all->r11,
                                    &all->r12, &all->r13, &all->r14, &all->r15};
    size_t index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;

    return index < HWF_COUNT(places) ? places[index] : NULL;
}

/* Where a byte of a vector register lies in the area that XSAVE writes. */
static uint8_t *vector_byte(uint8_t *area, unsigned number, unsigned byte)
{
    enum xsave_component component = number >= 16 ? ZMM_16_TO_31 : byte >= 32 ? ZMM_HIGH : byte >= 16 ? YMM_HIGH : XMM;
    unsigned width = component == ZMM_16_TO_31 ? 64 : component == ZMM_HIGH ? 32 : 16;
    unsigned size, offset = XSAVE_XMM_OFFSET, ecx, edx;

    if (component != XMM)
        __cpuid_count(0xd, component, size, offset, ecx, edx);
    area[XSAVE_HEADER_OFFSET] |= 1U << component;
    return area + offset + (size_t)(number % 16) * width + byte % width;
}

static bool data_fits(const struct fault *fault, uint64_t result)
{
    return (result & fault->data_mask) == fault->data;
}

static bool flip_vector(pid_t thread, unsigned number, unsigned bit, const struct fault *fault)
{
    uint8_t area[XSAVE_BYTES] = {0};
    struct iovec state = {area, sizeof area};
    uint64_t result;

    if (ptrace(PTRACE_GETREGSET, thread, (long)NT_X86_XSTATE, &state) < 0)
        return false;
    memcpy(&result, vector_byte(area, number, 0), sizeof result);
    *vector_byte(area, number, bit / 8) ^= 1U << bit % 8;
    return data_fits(fault, result) && ptrace(PTRACE_SETREGSET, thread, (long)NT_X86_XSTATE, &state) == 0;
}

bool spoil_vector_register(pid_t thread, unsigned number, unsigned bit)
{
    return flip_vector(thread, number, bit, &(struct fault){0});
}

static bool flip_register(pid_t thread, const ZydisDecodedOperand *operand, const struct fault *fault)
{
    struct user_regs_struct all;
    unsigned long long *general = general_register(&all, operand->reg.value);
    unsigned bit = fault->bit % operand->size;

    if (!general)
        return flip_vector(thread, (uint8_t)ZydisRegisterGetId(operand->reg.value), bit, fault);
    if (ptrace(PTRACE_GETREGS, thread, NULL, &all) < 0 || !data_fits(fault, *general))
        return false;
    *general ^= 1ULL << bit;
    return ptrace(PTRACE_SETREGS, thread, NULL, &all) == 0;
}

static bool flip_stored(pid_t thread, struct instruction *instruction, const ZydisDecodedOperand *operand,
                        const struct fault *fault)
{
    const unsigned long long *base = general_register(&instruction->before, operand->mem.base);
    const unsigned long long *index = general_register(&instruction->before, operand->mem.index);
    uint64_t address = operand->mem.disp.value + (base ? *base : 0) + (index ? *index * operand->mem.scale : 0);
    uint64_t result = 0;

    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        address += instruction->before.rip + instruction->decoded.length;
    return read_memory(thread, address, &result, sizeof result) && data_fits(fault, result) &&
           flip_memory(thread, address, fault->bit % operand->size);
}

static bool decode(pid_t thread, struct instruction *ret)
{
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ptrace(PTRACE_GETREGS, thread, NULL, &ret->before) == 0 &&
           read_memory(thread, ret->before.rip, code, sizeof code) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, sizeof code, &ret->decoded, ret->operands));
}

/* The operand that takes the result, or NULL for an instruction of another class. */
static const ZydisDecodedOperand *result_of(const struct instruction *instruction,
                                            const struct instruction_class *class)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisOperandType type = class->destination == REGISTER ? ZYDIS_OPERAND_TYPE_REGISTER : ZYDIS_OPERAND_TYPE_MEMORY;
    bool locks = decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded->mnemonic == ZYDIS_MNEMONIC_XCHG;

    if (fnmatch(class->mnemonics, ZydisMnemonicGetString(decoded->mnemonic), FNM_EXTMATCH) != 0 ||
        (class->destination == LOCKED_MEMORY && !locks))
        return NULL;
    for (size_t i = 0; i < decoded->operand_count; i++)
        if (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return instruction->operands[i].type == type ? &instruction->operands[i] : NULL;
    return NULL;
}

bool spoil_instruction(pid_t thread, const struct fault *fault, int *signal)
{
    struct instruction instruction;

    /* A system call could sleep for long. */
    for (int step = 0; step < MAX_STEPS && decode(thread, &instruction); step++) {
        if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL || ptrace(PTRACE_SINGLESTEP, thread, NULL, NULL) < 0)
            return false;
        int stopped_by = wait_for_stop(thread);
        if (stopped_by != SIGTRAP) {
            *signal = stopped_by;
            return false;
        }

        const ZydisDecodedOperand *result = result_of(&instruction, fault->class);
        if (result && cpu_of(thread) == fault->cpu &&
            (result->type == ZYDIS_OPERAND_TYPE_REGISTER ? flip_register(thread, result, fault)
                                                         : flip_stored(thread, &instruction, result, fault)))
            return true;
    }
    return false;
}
