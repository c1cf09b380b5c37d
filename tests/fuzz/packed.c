/* Fuzzes the reader of zip files, and the unpacking of xz, zstd and gzip. */
#include "fuzz.h"

#include "elf/unpack.h"
#include "elf/zip.h"

static bool is_inside(Cursor part, Cursor file)
{
    return !part.left || (part.at >= file.at && part.at + part.left <= file.at + file.left);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { LIMIT_MIB = 1 };
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    Cursor file = {.at = data, .left = size};
    Zip zip = zip_open(file);
    for (ZipMember member; zip_next(&zip, &member);)
        CHECK(is_inside(member.name, file) && is_inside(member.contents, file));

    AUTO_FREE Buffer contents = {0};
    CHECK(unpack(&task, file, LIMIT_MIB, &contents) || error.kind == CPERF_ERROR_FORMAT);
    CHECK(contents.size <= (LIMIT_MIB + 1) << 20); /* The last step may go past the limit. */
    return 0;
}
