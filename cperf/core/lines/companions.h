/* The other files that debug information may continue in. Each is used only if its id is right. */
#pragma once

#include "lines/scopes.h"
#include "locate/search.h"

/* All zeros is none. */
typedef struct {
    ElfFile file;
    DebugSections sections;
    char place[PATH_MAX]; /* below a root, where its id leads to it */
} Companion;

/* What all threads read, and none changes. */
typedef struct {
    const Search *search;
    Libdw libdw;
    const ElfFile *file;
    DebugSections sections;
    Companion supplement;
    Companion package;
} DebugInfo;

void debug_info_destroy(DebugInfo *info);

/* The file into which dwz moved what several debug files have in common. *name is what the file
 * calls it, or NULL if it needs none. */
bool supplement_open(Task *task, DebugInfo *info, const char **name);

/* The .dwp file, in which all the split units of a file may have been packed. */
bool package_open(Task *task, DebugInfo *info);

/* With -gsplit-dwarf, the binary has only a skeleton of each unit, with its ranges and its line
 * table. The tree is in a .dwo file or in the package. All zeros may be destroyed. */
typedef struct {
    Companion object;
    DwarfHandle handle;
    UnitTree tree;
    bool found;
} SplitUnit;

void split_unit_destroy(SplitUnit *split);

/* The name of a skeleton's .dwo file, or NULL if the unit is whole. */
const char *split_unit_name(const Libdw *libdw, Die *root);

/* Finding nothing is no error. */
bool split_unit_open(Task *task, const DebugInfo *info, Die *skeleton, SplitUnit *split);
