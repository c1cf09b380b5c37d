/* Runs a program one instruction at a time, and writes the address of each to standard output.
 *
 * It starts when the program stops itself, which spares it the dynamic linker. */
#include <elf.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __aarch64__
#define PC pc
#else
#define PC rip
#endif

int main(int count, char **words)
{
    pid_t child = count > 1 ? fork() : -1;
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(words[1], words + 1); /* NOLINT(*GenericTaint): running it is the job. */
        perror(words[1]);
        _exit(1);
    }
    int status = 1;
    for (int is_stepping = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        is_stepping ^= WSTOPSIG(status) == SIGSTOP;
        struct user_regs_struct registers;
        struct iovec buffer = {&registers, sizeof registers};
        if (is_stepping && ptrace(PTRACE_GETREGSET, child, (void *)NT_PRSTATUS, &buffer) == 0)
            fwrite(&(uint64_t){registers.PC}, sizeof(uint64_t), 1, stdout);
        if (ptrace(is_stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, child, NULL, NULL) != 0)
            return 1;
    }
    return status != 0;
}
