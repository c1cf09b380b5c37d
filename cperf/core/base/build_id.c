#include "base/build_id.h"

#include <elf.h>
#include <stdio.h>

BuildId build_id_from(Cursor bytes)
{
    BuildId id = {0};
    uint8_t any = 0;
    while (bytes.left && id.size < LONGEST_BUILD_ID)
        any |= id.bytes[id.size++] = cursor_u8(&bytes);
    return any ? id : (BuildId){0};
}

BuildId build_id_from_notes(Cursor notes)
{
    while (notes.left) {
        uint32_t name_size = cursor_u32(&notes);
        uint32_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        Cursor name = cursor_take(&notes, ((uint64_t)name_size + 3) & ~(uint64_t)3);
        Cursor contents = cursor_take(&notes, size);
        if (type == NT_GNU_BUILD_ID && strcmp(cursor_string(&name), ELF_NOTE_GNU) == 0)
            return build_id_from(contents);
        cursor_take(&notes, -size % 4);
    }
    return (BuildId){0};
}

bool build_id_matches(const BuildId *a, const BuildId *b)
{
    return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_SIZE) == 0;
}

BuildIdHex build_id_hex(const BuildId *id)
{
    BuildIdHex hex = {""};
    for (size_t i = 0; i < id->size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
    return hex;
}
