/* Calls functions of a flat AVR image under simavr, one for each request on standard input.
 * Usage: driver MCU IMAGE FLASH_BYTES RAM_START RAM_BYTES [MASK OPCODE EXTRA_CYCLES]...
 * simulator.py holds the other end of the pipe.
 * simavr does not trap stray accesses, so each one is decoded and checked before its step. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim_avr.h"

enum { FAULT_NONE, FAULT_CYCLE_LIMIT, FAULT_OUTSIDE_RAM, FAULT_OUTSIDE_FLASH, FAULT_CRASH,
       FAULT_INTERRUPTS };
enum { READ = 1, WRITTEN = 2, FLASH = 4 };
enum { X = 26, Y = 28, Z = 30, DATA_SPACE = 65536, OPCODES = 65536 };

struct request {
    uint64_t entry, cycle_limit, stack_pointer, status, lookups, skips, ram_lookups, keeps_masked;
    uint8_t registers[32];
};

struct reply {
    uint64_t fault, pc, cycles, stack_pointer, lowest_stack_pointer, path_hash, address_hash, status;
    uint8_t registers[32];
};

struct access {
    int kind;
    uint32_t address, bytes;
};

static int logged_error;
static uint8_t accesses[DATA_SPACE];
static int8_t extra_cycles[OPCODES]; /* What the part's core takes more than simavr's. */

static void note_errors(avr_t *avr, const int level, const char *format, va_list arguments)
{
    (void)avr, (void)format, (void)arguments;
    if (level == LOG_ERROR)
        logged_error = 1;
}

static uint16_t word_at(const uint8_t *memory, uint32_t address)
{
    return memory[address] | memory[address + 1] << 8;
}

static uint64_t mix(uint64_t hash, uint32_t value)
{
    return (hash ^ value) * 0x100000001b3u;
}

static struct access flash_access(const avr_t *avr, int is_extended)
{
    uint32_t bank = is_extended && avr->rampz ? avr->data[avr->rampz] : 0;
    return (struct access){FLASH, bank << 16 | word_at(avr->data, Z), 1};
}

/* The memory that the next instruction will touch. */
static struct access next_access(const avr_t *avr)
{
    uint16_t op = word_at(avr->flash, avr->pc), sp = word_at(avr->data, R_SPL);
    int kind = op & 0x0200 ? WRITTEN : READ, size = avr->address_size;

    if ((op & 0xd000) == 0x8000) { /* ldd, std */
        int displacement = (op & 7) | (op >> 7 & 0x18) | (op >> 8 & 0x20);
        return (struct access){kind, word_at(avr->data, op & 8 ? Y : Z) + displacement, 1};
    }
    if ((op & 0xfc00) == 0x9000) {
        int form = op & 15, pointer = form >= 12 ? X : form >= 8 ? Y : Z;
        if (form == 0) /* lds, sts */
            return (struct access){kind, word_at(avr->flash, avr->pc + 2), 1};
        if (form == 15) /* push, pop */
            return (struct access){kind, kind == WRITTEN ? sp : sp + 1, 1};
        if (form >= 4 && form <= 7) /* lpm, elpm */
            return flash_access(avr, form >= 6);
        return (struct access){kind, word_at(avr->data, pointer) - ((form & 3) == 2), 1};
    }
    if (op == 0x95c8 || op == 0x95d8) /* lpm, elpm into r0 */
        return flash_access(avr, op == 0x95d8);
    if ((op & 0xf000) == 0xd000 || (op & 0xfe0e) == 0x940e || (op & 0xffef) == 0x9509) /* calls */
        return (struct access){WRITTEN, sp - size + 1, size};
    if ((op & 0xffef) == 0x9508) /* ret, reti */
        return (struct access){READ, sp + 1, size};
    return (struct access){0, 0, 0};
}

/* sbrc, sbrs, cpse, or a branch over one word. */
static int is_skip(uint16_t op)
{
    return (op & 0xfc08) == 0xfc00 || (op & 0xfc00) == 0x1000 || (op & 0xfbf8) == 0xf008;
}

/* simavr 1.6 takes some adiw and sbiw for two words, and a skip over one then goes too far. */
static void mend_long_skip(avr_t *avr, uint32_t skip)
{
    int skipped_too_far = avr->pc == skip + 6 && is_skip(word_at(avr->flash, skip));
    if (skipped_too_far && (word_at(avr->flash, skip + 2) & 0xfe00) == 0x9600)
        avr->pc -= 2, avr->cycle--;
}

/* out to SPL, SPH or SREG. Between two of these, the stack pointer may be half written. */
static int is_guarded_write(uint16_t op)
{
    return (op & 0xfe0c) == 0xbe0c && (op & 3);
}

static int step(avr_t *avr, uint32_t image_bytes, uint32_t ram_start,
                const struct request *request, struct reply *reply, int after_skip)
{
    if (avr->pc >= image_bytes)
        return FAULT_OUTSIDE_FLASH;
    struct access access = next_access(avr);
    if (access.kind == FLASH) {
        if (access.address >= image_bytes)
            return FAULT_OUTSIDE_FLASH;
        if (access.address < request->lookups)
            access.address = 0;
    } else if (access.kind) {
        if (access.address < ram_start || access.address > avr->ramend + 1u - access.bytes)
            return FAULT_OUTSIDE_RAM;
        for (uint32_t i = 0; i < access.bytes; i++)
            accesses[access.address + i] |= access.kind;
        if (access.address < request->ram_lookups)
            access.address = 0;
    }
    if (!(request->skips && after_skip) || access.kind) {
        reply->path_hash = mix(reply->path_hash, avr->pc);
        reply->address_hash = mix(reply->address_hash, access.address);
    }
    avr->cycle += extra_cycles[word_at(avr->flash, avr->pc)];
    int may_be_half_written = is_guarded_write(word_at(avr->flash, avr->pc));
    if (avr_run(avr) != cpu_Running || logged_error)
        return FAULT_CRASH;
    if (request->keeps_masked && avr->sreg[S_I] && !(request->status >> S_I & 1))
        return FAULT_INTERRUPTS;
    mend_long_skip(avr, reply->pc);
    may_be_half_written &= avr->pc < image_bytes && is_guarded_write(word_at(avr->flash, avr->pc));
    if (!may_be_half_written && word_at(avr->data, R_SPL) < reply->lowest_stack_pointer)
        reply->lowest_stack_pointer = word_at(avr->data, R_SPL);
    return FAULT_NONE;
}

static struct reply call(avr_t *avr, const struct request *request, uint32_t image_bytes,
                         uint32_t ram_start)
{
    uint32_t sentinel = avr->flashend - 1;
    uint16_t sp = request->stack_pointer;

    for (int i = 0; i < avr->address_size; i++)
        avr->data[sp--] = sentinel / 2 >> 8 * i;
    avr->data[R_SPL] = sp, avr->data[R_SPH] = sp >> 8;
    memcpy(avr->data, request->registers, 32);
    for (int bit = 0; bit < 8; bit++)
        avr->sreg[bit] = request->status >> bit & 1;
    if (avr->rampz)
        avr->data[avr->rampz] = request->status >> 8;
    memset(accesses, 0, avr->ramend + 1u);
    avr->pc = request->entry, avr->state = cpu_Running, logged_error = 0;

    struct reply reply = {.lowest_stack_pointer = sp, .path_hash = 1, .address_hash = 1};
    avr_cycle_count_t start = avr->cycle;
    while (avr->pc != sentinel && !reply.fault) {
        int after_skip = avr->pc == reply.pc + 2 && is_skip(word_at(avr->flash, reply.pc));
        reply.pc = avr->pc;
        reply.fault = avr->cycle - start > request->cycle_limit
                          ? FAULT_CYCLE_LIMIT
                          : step(avr, image_bytes, ram_start, request, &reply, after_skip);
    }
    reply.cycles = avr->cycle - start;
    reply.stack_pointer = word_at(avr->data, R_SPL);
    for (int bit = 0; bit < 8; bit++)
        reply.status |= (avr->sreg[bit] != 0) << bit;
    reply.status |= (avr->rampz ? avr->data[avr->rampz] : request->status >> 8) << 8;
    memcpy(reply.registers, avr->data, 32);
    return reply;
}

int main(int argc, char **argv)
{
    /* simavr prints to standard output, so replies take a descriptor of their own. */
    FILE *replies = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    avr_global_logger_set(note_errors);

    FILE *file = argc >= 6 ? fopen(argv[2], "rb") : NULL;
    avr_t *avr = file ? avr_make_mcu_by_name(argv[1]) : NULL;
    if (!avr)
        return 2;
    uint32_t ram_start = atoi(argv[4]), ram_bytes = atoi(argv[5]);
    uint32_t own_ramend = avr->ramend, ramend = ram_start + ram_bytes - 1;
    avr->flashend = atoi(argv[3]) - 1, avr->ramend = ramend > own_ramend ? ramend : own_ramend;
    if (avr_init(avr))
        return 2;
    avr->ramend = ramend;
    for (int i = argc - 3; i >= 6; i -= 3) {
        int mask = atoi(argv[i]), opcode = atoi(argv[i + 1]), extra = atoi(argv[i + 2]);
        for (int op = 0; op < OPCODES; op++)
            if ((op & mask) == opcode)
                extra_cycles[op] = extra;
    }
    avr->data = realloc(avr->data, DATA_SPACE);
    uint8_t *image = malloc(avr->flashend + 1u);
    uint32_t image_bytes = fread(image, 1, avr->flashend + 1u, file);
    avr_loadcode(avr, image, image_bytes, 0);

    struct request request;
    while (fread(&request, sizeof request, 1, stdin) == 1 &&
           fread(avr->data + ram_start, ram_bytes, 1, stdin) == 1) {
        struct reply reply = call(avr, &request, image_bytes, ram_start);
        fwrite(&reply, sizeof reply, 1, replies);
        fwrite(avr->data + ram_start, ram_bytes, 1, replies);
        fwrite(accesses + ram_start, ram_bytes, 1, replies);
        fflush(replies);
    }
    return 0;
}
