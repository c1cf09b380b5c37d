/* How to get from an address to its caller: worked out once, and then kept. */
#pragma once

#include "maps/places.h"
#include "unwind/code.h"

typedef enum {
    SITE_NEW,
    SITE_RULES,
    SITE_NO_RULES, /* which leaves the frame pointer */
    SITE_OUTERMOST,
    SITE_NO_FILE,
    SITE_DEAD_END, /* Its rules are damaged, or known to mislead. */
} SiteKind;

typedef struct {
    Key key;
    const Rules *rules;
    const Code *code;
    uint64_t address; /* in the file, and inside the call if there is one */
    SiteKind kind;
    bool is_trampoline;
    bool follows_no_call; /* so that it can be no return address */
} Site;

/* For one thread. */
typedef struct {
    Codes *codes;
    Table table; /* of Site */
    Arena arena;
} Sites;

bool site_work_out(Task *task, Sites *sites, const Abi *abi, ImageOffset place, bool is_interrupted,
                   Site *site);

/* `place` is a return address, unless the code was interrupted there. The result holds until the
 * next call. */
HOT_INLINE const Site *sites_find(Task *task, Sites *sites, const Abi *abi, ImageOffset place,
                                  bool is_interrupted)
{
    uint64_t tag = (uint64_t)place.image << 8 | (uint64_t)abi->word_size << 1 | is_interrupted;
    Site *site = table_insert(task, &sites->table, key_of(place.offset, tag));
    if (site && site->kind == SITE_NEW &&
        !site_work_out(task, sites, abi, place, is_interrupted, site))
        return NULL;
    return site;
}
