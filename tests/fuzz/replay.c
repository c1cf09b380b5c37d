/* Runs a fuzz target on the files that it is given. With --cuts, also on each one's every start. */
#include "fuzz.h"

#include "base/file.h"
#include "base/text.h"

/* The copy ends where the input does, so that the sanitizer sees a step too far. */
static void run(Task *task, const char *bytes, size_t size)
{
    AUTO_FREE uint8_t *copy = allocate(task, size, 1);
    CHECK(copy);
    memcpy(copy, bytes, size);
    LLVMFuzzerTestOneInput(copy, size);
}

int main(int argc, char **argv)
{
    cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    bool cuts = argc > 1 && equal(argv[1], "--cuts");
    size_t runs = 0;
    for (int i = 1 + cuts; i < argc; i++) {
        struct stat status;
        AUTO_CLOSE int fd = open_regular(argv[i], &status);
        AUTO_TEXT contents = {0};
        fprintf(stderr, "%s\n", argv[i]);
        CHECK(fd >= 0 && text_read(&task, &contents, fd, 0, argv[i]));
        for (size_t size = cuts ? 0 : contents.size; size <= contents.size; size++, runs++)
            run(&task, contents.items, size);
    }
    printf("%zu\n", runs);
    return 0;
}
