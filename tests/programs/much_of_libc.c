/* Linked statically, this brings in a few hundred kilobytes of real code. It is never run. */
#include <fnmatch.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int main(int argc, char **argv)
{
    regex_t pattern;
    char text[64];
    time_t now = time(NULL);
    size_t length = strftime(text, sizeof text, argv[0], localtime(&now));
    memmove(text, argv[0], length);
    printf("%f %zu\n", pow(strtod(text, NULL), sin(argc)), strlen(text));
    return regcomp(&pattern, text, 0) + fnmatch(text, argv[0], 0);
}
