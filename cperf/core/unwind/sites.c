#include "unwind/sites.h"

#include "base/sort.h"
#include "elf/plt.h"
#include "maps/jit_dump.h"

enum { ENTRY_POINT_AT = 24, LONGEST_START_CODE = 128 };

static void rules_of_signal_frame(const Abi *abi, const Trampoline *trampoline, RuleRow *row)
{
    *row = (RuleRow){.return_register = abi->pc, .is_signal_frame = true};
    row->rules[CFA] = (Rule){NULL, trampoline->saved_at, RULE_VALUE, abi->sp};
    for (size_t i = 0; i < trampoline->saved_count; i++)
        if (trampoline->saved[i] != NO_REGISTER)
            row->rules[trampoline->saved[i]] =
                (Rule){NULL, (int32_t)i * abi->word_size, RULE_SAVED, CFA};
}

/* As they are right after a call. */
static void rules_of_entry(const Abi *abi, RuleRow *row)
{
    bool pushes = abi->link == NO_REGISTER;
    *row = (RuleRow){.return_register = pushes ? abi->pc : abi->link};
    row->rules[CFA] = (Rule){NULL, pushes ? abi->word_size : 0, RULE_VALUE, abi->sp};
    if (pushes)
        row->rules[abi->pc] = (Rule){NULL, -abi->word_size, RULE_SAVED, CFA};
}

static bool is_in_plt(const Elf *elf, uint64_t address)
{
    FOR_EACH (section, elf->sections)
        if (section_is_code(section) && address - section->address < section->size)
            return section_is_plt(section);
    return false;
}

/* The dynamic linker's first code has no rules to say that nothing called it. */
static bool is_start_code(const Code *code, uint64_t address)
{
    Cursor field = cursor_from(code->file->elf.file, ENTRY_POINT_AT);
    uint64_t entry = elf_word(&code->file->elf, &field);
    return entry && address - entry < LONGEST_START_CODE &&
           code_function_around(code, address).code.start <= entry &&
           code_has_no_frame_between(code, entry, address);
}

static SiteKind find_rules(const Site *site, const FrameDescription *frame, bool is_interrupted,
                           RuleRow *row)
{
    Role role = code_function_around(site->code, site->address).role;
    if (role != ROLE_ORDINARY)
        return role == ROLE_OUTERMOST ? SITE_OUTERMOST : SITE_DEAD_END;
    if (extent_holds(frame->code, site->address))
        return cfi_run(frame, site->address, row) ? SITE_RULES : SITE_DEAD_END;
    /* Only GNU's linkers for x86 write rules for their stubs. */
    if (is_interrupted && is_in_plt(&site->code->file->elf, site->address)) {
        rules_of_entry(site->code->abi, row);
        return SITE_RULES;
    }
    return is_start_code(site->code, site->address) ? SITE_OUTERMOST : SITE_NO_RULES;
}

static bool follows_no_call(const Code *code, uint64_t offset)
{
    Cursor before = cursor_range(code->file->elf.file, offset - 8, 8);
    int64_t distance;
    /* Go's runtime makes up return addresses, to start a goroutine or to preempt one. */
    return !code->is_go && !before.overrun && !code->abi->direct_call(before.at, &distance) &&
           !code->abi->indirect_call(before.at);
}

/* A jitdump may give a function an .eh_frame, written as if it came right after the code. */
static bool find_jit_rules(Task *task, Sites *sites, const JitDump *dump, uint64_t address,
                           Site *site)
{
    size_t passed = vec_count_up_to(&dump->frames, address);
    const JitFrames *own = passed ? &dump->frames.items[passed - 1] : NULL;
    if (!own || address - own->address >= own->size)
        return true;
    Section section = {own->address + (own->size + 7) / 8 * 8, .name = ".eh_frame",
                       .contents = own->bytes};
    CLEANUP(eh_frame_destroy) EhFrame frames = {0};
    TRY(eh_frame_open(task, &frames,
                      &(Elf){.target = dump->target, .sections = {&section, .size = 1}}));
    FrameDescription frame = eh_frame_describe(&frames, address);
    RuleRow row;
    if (!extent_holds(frame.code, address) || !cfi_run(&frame, address, &row))
        return true;
    site->kind = SITE_RULES;
    return (site->rules = rules_create(task, &sites->arena, &row));
}

bool site_work_out(Task *task, Sites *sites, const Abi *abi, ImageOffset place, bool is_interrupted,
                   Site *site)
{
    const Code *code = codes_get(task, sites->codes, place.image);
    TRY(site->code = code);
    site->kind = code->file ? SITE_NO_FILE : SITE_NO_RULES;
    if (code->dump && abi_of_file(code->dump->target) == abi)
        return find_jit_rules(task, sites, code->dump, place.offset - !is_interrupted, site);
    /* After a call that never returns, the return address may be past the function's end. */
    if (code->abi != abi ||
        !elf_code_address(&code->file->elf, place.offset - !is_interrupted, &site->address))
        return true;
    RuleRow row;
    const Trampoline *trampoline = code_trampoline(code, place.offset);
    if (trampoline) {
        rules_of_signal_frame(abi, trampoline, &row);
        site->kind = SITE_RULES;
        site->is_trampoline = true;
    } else {
        site->follows_no_call = !is_interrupted && follows_no_call(code, place.offset);
        FrameDescription frame;
        TRY(codes_describe(task, sites->codes, place.image, site->address, &frame));
        site->kind = find_rules(site, &frame, is_interrupted, &row);
    }
    return site->kind != SITE_RULES || (site->rules = rules_create(task, &sites->arena, &row));
}
