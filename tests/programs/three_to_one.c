/* Spends three times as long in `heavy` as in `light`. The argument scales its run time. */
#include "spin.h"

#include <stdlib.h>

SPINNER(heavy, 3)
SPINNER(light, 5)

int main(int argc, char **argv)
{
    long turns = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    for (long i = 0; i < turns; i++) {
        heavy(900000);
        light(300000);
    }
    return 0;
}
