#include "locate/host.h"

#include "base/text.h"
#include "locate/search.h"

#include <sys/utsname.h>

bool host_recorded(const Recording *recording)
{
    const Features *features = &recording->features;
    struct utsname host;
    return features->os_release && features->hostname && uname(&host) == 0 &&
           equal(features->os_release, host.release) && equal(features->hostname, host.nodename);
}

bool host_build_id(Task *task, const char *module, BuildId *id)
{
    char path[PATH_MAX] = "/sys/kernel/notes";
    if (module)
        format_path(path, "/sys/module/%s/notes/.note.gnu.build-id", module);
    struct stat status;
    AUTO_CLOSE int fd = open_regular(path, &status);
    AUTO_TEXT notes = {0};
    if (fd >= 0)
        TRY(text_read(task, &notes, fd, 0, path));
    *id = build_id_from_notes(
        (Cursor){(uint8_t *)notes.items, notes.size, HOST_IS_BIG_ENDIAN, false});
    return true;
}
