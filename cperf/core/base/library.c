#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *soname, const Import *imports, size_t count)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; library && i < count; i++) {
        void *address = dlsym(library, imports[i].name);
        if (!address)
            return false;
        memcpy(imports[i].function_pointer, (void *)&address, sizeof address);
    }
    return library;
}
