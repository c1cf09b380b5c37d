#include "unwind/code.h"

#include "base/sort.h"
#include "elf/symbols.h"
#include "lines/sections.h"

bool codes_init(Task *task, Codes *codes, FoundFiles *files, size_t image_count)
{
    *codes = (Codes){files, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(codes->by_image = allocate(task, image_count, sizeof *codes->by_image));
    codes->image_count = image_count;
    return true;
}

void codes_destroy(Codes *codes)
{
    for (size_t image = 0; image < codes->image_count; image++) {
        Code *code = codes->by_image[image];
        if (!code)
            continue;
        eh_frame_destroy(&code->frames[0]);
        eh_frame_destroy(&code->frames[1]);
        elf_file_destroy(&code->debug_file);
        free(code->decompressed);
        free(code->functions.items);
        free(code);
    }
    free((void *)codes->by_image);
}

static bool open_code(Task *task, FoundFiles *files, uint32_t number, Code *code)
{
    const Image *image = files ? &files->images->list.items[number] : NULL;
    code->dump = image ? image->dump : NULL;
    /* `perf inject --jit` writes a file for each function: too many to keep open. */
    if (!image || (image->kind != IMAGE_FILE && image->kind != IMAGE_VDSO) || image->is_injected)
        return true;
    TRY(code->file = found_files_add(task, files, number));
    code->abi = code->file->found ? abi_of_file(code->file->elf.target) : NULL;
    const Elf *elf = &code->file->elf;
    code->is_go = code->abi && (elf_section_named(elf, ".note.go.buildid") ||
                                elf_section_named(elf, ".go.buildinfo"));
    return !code->abi || eh_frame_open(task, &code->frames[0], elf);
}

static bool add_code(Task *task, Codes *codes, uint32_t image)
{
    Code *code = allocate(task, 1, sizeof *code);
    TRY(code);
    bool is_open = open_code(task, codes->files, image, code);
    if (!is_open)
        code->abi = NULL; /* for other workers, until they see the failure */
    codes->by_image[image] = code;
    return is_open;
}

const Code *codes_add(Task *task, Codes *codes, uint32_t image)
{
    pthread_mutex_lock(&codes->lock);
    bool is_there = codes->by_image[image] || add_code(task, codes, image);
    pthread_mutex_unlock(&codes->lock);
    return is_there ? codes->by_image[image] : NULL;
}

static bool open_debug_frame(Task *task, const FoundFiles *files, uint32_t image, Code *code)
{
    /* Go's rules are safe only with the symbols that tell where its runtime changes stacks. */
    if (code->is_go && !elf_section_of_type(&code->file->elf, SHT_SYMTAB))
        return true;
    const char *name = ".debug_frame";
    if (!elf_file_has(code->file, name))
        TRY(search_debug_file(task, files->search, &files->images->list.items[image], code->file,
                              name, &code->debug_file));
    const Elf *elf = code->debug_file.found ? &code->debug_file.elf : &code->file->elf;
    Cursor contents = {0};
    if (!debug_section_read(task, elf, name, &contents, &code->decompressed))
        return task->error->kind == CPERF_ERROR_TOOL; /* It is damaged, and so has no rules. */
    return debug_frame_open(task, &code->frames[1], code->abi->word_size == 8, contents);
}

static bool read_functions(Task *task, Code *code)
{
    const Elf *elf = &code->file->elf;
    ElfSymbols symbols = elf_fullest_symbols(elf);
    for (size_t number = 0; number < symbols.count; number++) {
        ElfSymbol symbol = elf_symbol(&symbols, number);
        if (symbol.type != STT_FUNC || !symbol.size || symbol.section == SHN_UNDEF)
            continue;
        Role role =
            code->is_go ? go_runtime_role(elf_symbol_name(&symbols, symbol)) : ROLE_ORDINARY;
        TRY(vec_push(task, &code->functions,
                     (CodeFunction){extent_of(symbol.value, symbol.size), role}));
    }
    return vec_sort(task, &code->functions);
}

bool codes_describe(Task *task, Codes *codes, uint32_t image, uint64_t address,
                    FrameDescription *frame)
{
    Code *code = codes->by_image[image];
    *frame = eh_frame_describe(&code->frames[0], address);
    if (extent_holds(frame->code, address))
        return true;
    if (!code->has_read_more) {
        pthread_mutex_lock(&codes->lock);
        bool is_open = code->has_read_more || (open_debug_frame(task, codes->files, image, code) &&
                                               read_functions(task, code));
        code->has_read_more = true;
        pthread_mutex_unlock(&codes->lock);
        TRY(is_open);
    }
    *frame = eh_frame_describe(&code->frames[1], address);
    return true;
}

CodeFunction code_function_around(const Code *code, uint64_t address)
{
    size_t count = code->has_read_more ? vec_count_up_to(&code->functions, address) : 0;
    const CodeFunction *function = count ? &code->functions.items[count - 1] : NULL;
    return function && extent_holds(function->code, address) ? *function : (CodeFunction){0};
}

bool code_has_no_frame_between(const Code *code, uint64_t first, uint64_t last)
{
    for (size_t i = 0; i < COUNT_OF(code->frames); i++)
        if (extent_holds(eh_frame_around(&code->frames[i], first), first) ||
            eh_frame_next_start(&code->frames[i], first) <= last)
            return false;
    return first <= last;
}
