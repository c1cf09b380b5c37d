/* The members of a zip file that can be mapped from it, as Android maps an APK's libraries: those
 * that are stored without compression. So nothing is unpacked. */
#pragma once

#include "base/cursor.h"

typedef struct {
    Cursor file; /* from where its offsets count */
    Cursor directory;
} Zip;

typedef struct {
    Cursor name;
    Cursor contents;
} ZipMember;

/* It has no members if the file is no zip, or is over 4 GiB. */
Zip zip_open(Cursor file);
/* False after the last, or at the first damage. */
bool zip_next(Zip *zip, ZipMember *member);
