#include "profile/collect/supervise.h"

#include "common/tool.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* All but those of job control, which stop and continue this process along with the program. */
static sigset_t signals_to_pass_on(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigdelset(&signals, SIGCONT);
    return signals;
}

static pid_t fork_or_fail(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        tool_fail(TOOL_EXIT_FAILURE, "cannot start a process: %s", g_strerror(errno));
    return child;
}

static pid_t start(char **command, const sigset_t *signals)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, signals, &mask);
    /* If it is ignored, children have no exit status. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork_or_fail();
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    tool_exec(command);
}

/* The terminal signals the whole process group, so the program has those already. Only its hangup
 * goes to a session's leader alone. */
static gboolean is_for_program(const siginfo_t *info, pid_t child)
{
    if (info->si_code > 0)
        return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
    return info->si_pid != child && info->si_pid != getpid();
}

int supervise_command(char **command, const struct reader *reader, struct collector *collector)
{
    sigset_t signals = signals_to_pass_on();
    pid_t child = start(command, &signals);
    for (;;) {
        struct timespec pause = {0, reader_drain(reader, collector) * 1000000L};
        siginfo_t info;
        if (sigtimedwait(&signals, &info, &pause) < 0)
            continue;
        int status;
        if (info.si_signo == SIGCHLD && waitpid(child, &status, WNOHANG) == child) {
            reader_drain(reader, collector);
            return status;
        }
        if (is_for_program(&info, child))
            kill(child, info.si_signo);
    }
}

void supervise_end_like(int status)
{
    if (!WIFSIGNALED(status))
        exit(WEXITSTATUS(status));
    /* A core file of this process would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(status));
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    _exit(128 + WTERMSIG(status));
}

int supervise_detach(int pid)
{
    int process = pidfd_open(pid, 0);
    if (process < 0)
        tool_fail(TOOL_EXIT_FAILURE, "cannot follow process %d: %s", pid, g_strerror(errno));
    /* Whatever ends the program, this process lives to complete the file. */
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (fork_or_fail() > 0)
        _exit(0);
    setsid();
    /* Whoever reads the program's output must see its end when the program closes it. */
    if (!freopen("/dev/null", "r", stdin) || !freopen("/dev/null", "w", stdout))
        tool_fail(TOOL_EXIT_FAILURE, "cannot open /dev/null: %s", g_strerror(errno));
    return process;
}

void supervise_follow(int process, const struct reader *reader, struct collector *collector)
{
    dprintf(CHANNEL_GREETING_FD, "%s", reader->path);
    close(CHANNEL_GREETING_FD);
    struct pollfd ended = {.fd = process, .events = POLLIN};
    while (!collector_first_process_left(collector) &&
           poll(&ended, 1, reader_drain(reader, collector)) <= 0)
        continue;
    reader_drain(reader, collector);
}
