#include "profile/tool/own_reader.h"

#include "profile/channel.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an errno value. */
static int spawn_reader(char *ferry, const char *file, int greeting)
{
    char follow[32];
    snprintf(follow, sizeof follow, "--follow=%d", getpid());
    char *command[] = {
        ferry, "profile", follow, "--trace", (char *)file, "--", program_invocation_name, NULL};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, greeting, CHANNEL_GREETING_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, CHANNEL_GREETING_FD + 1);
    pid_t child;
    int error = posix_spawn(&child, ferry, &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    /* It forks and exits at once, so that the program has no child that it does not know of. */
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return error;
}

bool own_reader_start(const char *file, char *path, size_t path_size)
{
    static char ferry[PATH_MAX];
    Dl_info self;
    dladdr(ferry, &self);
    snprintf(ferry, sizeof ferry, "%.*s../../bin/ferry",
             (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);

    int ends[2];
    int error = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
    ssize_t length = 0;
    if (!error) {
        error = spawn_reader(ferry, file, ends[1]);
        close(ends[1]);
        length = TEMP_FAILURE_RETRY(read(ends[0], path, path_size - 1));
        close(ends[0]);
    }
    if (error)
        fprintf(stderr, "ferry: LIBOMPTARGET_PROFILE is ignored: cannot run %s: %s\n", ferry,
                strerror(error));
    if (length > 0)
        path[length] = '\0';
    return length > 0;
}
