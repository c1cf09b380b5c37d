#include "base/mapping.h"

#include "base/file.h"
#include "base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct MappedFile {
    struct MappedFile *next;
    Control *owner;
    uint8_t *bytes;
    size_t size;
    int fd;             /* -1 if descriptors are scarce, and the path must do */
    struct stat status; /* from before it was read */
    uint64_t hash_of_ends;
    atomic_bool is_zeroed;
    char path[];
} MappedFile;

/* All of the process's, because a signal handler has no other way to find them. The handler may
 * take the lock: it runs in place of a read from a mapping, and never inside the lock's own code.
 * The lock is recursive because its holder may do such a read. */
static MappedFile *mapped_files;
static pthread_mutex_t list_lock;

static void lock_list(void)
{
    pthread_mutex_lock(&list_lock);
}

static void unlock_list(void)
{
    pthread_mutex_unlock(&list_lock);
}

static void reset_lock(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&list_lock, &attributes);
}

__attribute__((constructor)) static void create_lock(void)
{
    reset_lock();
    pthread_atfork(lock_list, unlock_list, reset_lock);
}

static void *map_zeros(void *address, size_t size)
{
    return mmap(address, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0),
                -1, 0);
}

static size_t with_extra_page(size_t size)
{
    return size + (size_t)sysconf(_SC_PAGESIZE);
}

bool mapping_replace_with_zeros(const void *address)
{
    lock_list();
    MappedFile *file = mapped_files;
    while (file && (uintptr_t)address - (uintptr_t)file->bytes >= with_extra_page(file->size))
        file = file->next;
    if (file)
        file->is_zeroed = true;
    bool replaced = file && map_zeros(file->bytes, file->size) != MAP_FAILED;
    unlock_list();
    return replaced;
}

static uint64_t hash_ends(const MappedFile *file)
{
    size_t size = MIN(file->size, 1024);
    return hash_bytes(file->bytes, size) * 31 + hash_bytes(file->bytes + file->size - size, size);
}

static bool has_changed(const MappedFile *file)
{
    struct stat now;
    if ((file->fd < 0 ? stat(file->path, &now) : fstat(file->fd, &now)) != 0)
        return true;
    /* A recording grows while perf is running. A longer file that was copied over it has other
     * bytes where the old one began and ended. */
    bool was_appended_to = now.st_ino == file->status.st_ino &&
                           (uint64_t)now.st_size > file->size &&
                           hash_ends(file) == file->hash_of_ends;
    return file->is_zeroed || !(was_appended_to || same_file(&file->status, &now));
}

/* A descriptor follows the file through a rename, but most must be left for the program. */
static int keep_descriptor(int fd, const MappedFile *file)
{
    int kept = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    bool is_scarce = kept >= MIN(sysconf(_SC_OPEN_MAX) / 4, 512);
    if (is_scarce && !has_changed_since(file->path, &file->status))
        close_descriptor(&kept);
    return kept;
}

bool mapping_create(Task *task, Mapping *mapping, int fd, uint64_t size, const char *path)
{
    *mapping = (Mapping){0};
    if (size == 0)
        return true;
    AUTO_FREE MappedFile *file = allocate(task, 1, sizeof *file + strlen(path) + 1);
    TRY(file);
    memcpy(file->path, path, strlen(path) + 1);
    file->owner = task->control;
    file->size = (size_t)size;
    if (fstat(fd, &file->status) != 0)
        return fail_system(task, NULL, path);
    file->status.st_size = (off_t)size; /* It may have changed since the caller looked. */

    errno = EFBIG;
    file->bytes = size < SIZE_MAX / 2 ? map_zeros(NULL, with_extra_page(file->size)) : MAP_FAILED;
    if (file->bytes == MAP_FAILED)
        return fail_system(task, "cannot map the file", path);
    if (mmap(file->bytes, file->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
        task_set_system_error(task, "cannot map the file", path);
        munmap(file->bytes, with_extra_page(file->size));
        return false;
    }
    file->fd = keep_descriptor(fd, file);

    lock_list();
    file->next = mapped_files;
    mapped_files = file;
    unlock_list();
    file->hash_of_ends = hash_ends(file);
    *mapping = (Mapping){file->bytes, file->size, file};
    file = NULL;
    return true;
}

static void note_any_change(const MappedFile *file)
{
    if (!has_changed(file))
        return;
    lock_list();
    snprintf(file->owner->changed_file, sizeof file->owner->changed_file, "%s", file->path);
    unlock_list();
}

void mapping_destroy(Mapping *mapping)
{
    MappedFile *file = mapping->file;
    if (!file)
        return;
    note_any_change(file);
    lock_list();
    MappedFile **link = &mapped_files;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    unlock_list();
    munmap(file->bytes, with_extra_page(file->size));
    close_descriptor(&file->fd);
    free(file);
    *mapping = (Mapping){0};
}

bool mappings_check(Task *task, bool succeeded)
{
    lock_list();
    for (const MappedFile *file = mapped_files; file; file = file->next)
        if (file->owner == task->control)
            note_any_change(file);
    unlock_list();
    const char *path = task->control->changed_file;
    if (!*path || (!succeeded && task->error->kind == CPERF_ERROR_STOPPED))
        return succeeded;
    return fail(task, CPERF_ERROR_FORMAT,
                "%s: the file changed while it was being read; try again when nothing is writing "
                "to it",
                path);
}

void release_pages(const uint8_t *bytes, size_t size)
{
    advise(bytes, size, MADV_DONTNEED);
}
