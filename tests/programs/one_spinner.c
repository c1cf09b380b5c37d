/* One function, whose name and code the compiler's command line sets: -DNAME=... -DSALT=... */
#include "spin.h"

#ifndef NAME
#define NAME heavy
#endif
#ifndef SALT
#define SALT 3
#endif

SPINNER(NAME, SALT)
