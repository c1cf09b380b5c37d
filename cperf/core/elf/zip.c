#include "elf/zip.h"

enum { END_SIZE = 22, LONGEST_COMMENT = 0xffff, STORED = 0 };

Zip zip_open(Cursor file)
{
    file.big_endian = false;
    for (size_t back = END_SIZE; back <= file.left && back <= END_SIZE + LONGEST_COMMENT; back++) {
        uint64_t end_at = file.left - back;
        if (!cursor_starts_with(cursor_from(file, end_at), "PK\5\6"))
            continue;
        Cursor end = cursor_from(file, end_at + 12);
        uint64_t size = cursor_u32(&end);
        uint64_t offset = cursor_u32(&end);
        /* Something may have been put in front of it, such as a script that runs it. */
        if (!cursor_starts_with(cursor_from(file, offset), "PK\1\2"))
            file = cursor_from(file, end_at - size - offset);
        return (Zip){file, cursor_range(file, offset, size)};
    }
    return (Zip){0};
}

bool zip_next(Zip *zip, ZipMember *member)
{
    for (Cursor *entry = &zip->directory; cursor_starts_with(*entry, "PK\1\2");) {
        cursor_take(entry, 10);
        uint16_t method = cursor_u16(entry);
        cursor_take(entry, 8);
        uint32_t size = cursor_u32(entry);
        cursor_u32(entry);
        uint64_t name_size = cursor_u16(entry);
        uint64_t rest_size = cursor_u16(entry);
        rest_size += cursor_u16(entry);
        cursor_take(entry, 8);
        Cursor local = cursor_from(zip->file, cursor_u32(entry));
        member->name = cursor_take(entry, name_size);
        cursor_take(entry, rest_size);
        if (entry->overrun || method != STORED || !cursor_starts_with(local, "PK\3\4"))
            continue;
        /* The member's own header has its own extra field, which is what aligns its contents. */
        cursor_take(&local, 26);
        uint64_t skipped = cursor_u16(&local);
        skipped += cursor_u16(&local);
        member->contents = cursor_range(local, skipped, size);
        if (!member->contents.overrun)
            return true;
    }
    return false;
}
