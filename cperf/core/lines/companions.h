/* The other files that debug information may continue in. Each is used only if its id is right. */
#pragma once

#include "lines/scopes.h"
#include "locate/search.h"

/* All zeros is none. */
typedef struct {
    ElfFile file;
    DebugSections sections;
} Companion;

void companion_destroy(Companion *companion);

/* The file into which dwz moved what several debug files have in common. *name is what `file` calls
 * it, or NULL if it needs none. */
bool supplement_open(Task *task, const ElfFile *file, Companion *supplement, const char **name);

/* The .dwp file, in which all the split units of a file may have been packed. */
bool package_open(Task *task, const ElfFile *file, Companion *package);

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

/* `file` and `sections` are the skeleton's. Finding nothing is no error. */
bool split_unit_open(Task *task, const Libdw *libdw, const ElfFile *file,
                     const DebugSections *sections, const Companion *package, Die *skeleton,
                     SplitUnit *split);
