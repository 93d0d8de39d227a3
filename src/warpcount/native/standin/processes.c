// Follows the program into the programs that it starts, whatever environment it gives them.
// All of this may run between vfork and exec, and so takes no lock and allocates nothing.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "channel.h"

enum { VARIABLES = 5, NVTX_TOOL = 4, LONGEST = 128 };

char channel_name[LONGEST];
static char log_path[LONGEST];
static pid_t ctest;  // if this process is ctest, or was forked from it

// Each variable that a child needs, and what it must hold.
static const char *const names[VARIABLES] = {
    "LD_PRELOAD=", "LD_AUDIT=", "WARPCOUNT_CHANNEL=", "GLIBC_TUNABLES=", "NVTX_INJECTION64_PATH="};
static char values[VARIABLES][LONGEST];

// The channel's name has three words: the path of these libraries' folder, that of the log, and a random one.
static void read_settings(void) {
  const char *name = getenv("WARPCOUNT_CHANNEL"), *space = name ? strchr(name, ' ') : NULL;
  if (*channel_name || !space || strlen(name) > LONGEST - sizeof "/libwarpcount-loader.so") return;
  memcpy(log_path, space + 1, strcspn(space + 1, " "));
  strcpy(mempcpy(values[0], name, space - name), "/libwarpcount.so");
  strcpy(mempcpy(values[1], name, space - name), "/libwarpcount-loader.so");
  strcpy(values[2], strcpy(channel_name, name));
  strcpy(values[3], "glibc.rtld.optional_static_tls=8192");
  strcpy(values[NVTX_TOOL], values[0]);
}

__attribute__((constructor)) static void start(void) {
  read_settings();
  if (!strcmp(program_invocation_short_name, "ctest") || !strcmp(program_invocation_short_name, "ctest3"))
    ctest = getpid();
  if (*channel_name && getppid() == atoi(channel_name + strlen("/proc/"))) prctl(PR_SET_PDEATHSIG, SIGKILL);
}

// A record is its kind, the working folder and a text, each ended by a zero.
void write_log(char kind, const char *text) {
  read_settings();
  int saved = errno, log = strlen(text) < PATH_MAX ? open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (log >= 0) {
    char record[2 * PATH_MAX + 2] = {kind};
    syscall(SYS_getcwd, record + 2, PATH_MAX);
    syscall(SYS_write, log, record, stpcpy(strchr(record + 2, 0) + 1, text) + 1 - record);
    close(log);
  }
  errno = saved;
}

static size_t length_of(char *const *list) {
  size_t count = 0;
  while (list && list[count]) ++count;
  return count;
}

static char *const *find(char *const *list, const char *name) {
  for (; *list; ++list)
    if (!strncmp(*list, name, strlen(name))) return list;
  return NULL;
}

static size_t room_for(char *const *given) {
  size_t room = 0;
  for (int index = 0; index < VARIABLES; ++index) {
    char *const *found = given ? find(given, names[index]) : NULL;
    room += 2 * LONGEST + (found ? strlen(*found) : 0);
  }
  return room;
}

// Another channel's name stays: the child is then the program of a second `warpcount run`.
static char **mend(char *const *given, char **mended, char *texts) {
  size_t count = length_of(given);
  for (size_t index = 0; index < count; ++index) mended[index] = given[index];
  mended[count] = NULL;
  char *const *channel = find(mended, names[2]);
  if (!*channel_name || (channel && strcmp(*channel + strlen(names[2]), channel_name))) return mended;
  for (int index = 0; index < VARIABLES; ++index) {
    char **found = (char **)find(mended, names[index]), *start = texts;
    if (found && (index == NVTX_TOOL || strstr(*found, values[index]))) continue;  // that one is no list
    texts = found ? stpcpy(stpcpy(texts, *found), ":") : stpcpy(texts, names[index]);
    texts = stpcpy(texts, values[index]) + 1;
    if (!found) found = &mended[count], mended[++count] = NULL;
    *found = start;
  }
  return mended;
}

static word add_to_digest(word digest, const char *text) {
  do digest = digest * COMMAND_DIGEST_FACTOR + (uint8_t)*text;
  while (*text++);
  return digest;
}

// What ctest starts gets ctest's process number and a digest of its folder and command, for host/ctest.py.
static void mark_test(char *const *command, char **environment, char mark[LONGEST]) {
  char folder[PATH_MAX] = "";
  syscall(SYS_getcwd, folder, sizeof folder);
  word digest = add_to_digest(0, folder);
  for (; command && *command; ++command) digest = add_to_digest(digest, *command);
  snprintf(mark, LONGEST, "WARPCOUNT_CTEST=%d %016lx", ctest, digest);
  char **place = (char **)find(environment, "WARPCOUNT_CTEST=");
  if (!place) place = environment + length_of(environment), place[1] = NULL;
  *place = mark;
}

#define MEND(given)                                                                           \
  char *mended[length_of((void *)(given)) + VARIABLES + 2], texts[room_for((void *)(given))]; \
  given = (word)mend((void *)(given), mended, texts)

#define STARTS(name, path, command, environment)               \
  EXPORT int heard_##name(WORDS) __asm__(#name);               \
  int heard_##name(WORDS) {                                    \
    write_log(LOG_KIND_STARTED_PROGRAM, (char *)(path) ?: ""); \
    MEND(environment);                                         \
    char mark[LONGEST];                                        \
    if (ctest) mark_test((void *)(command), mended, mark);     \
    return ((Function *)real_##name)(a, b, c, d, e, f);        \
  }

// Found at the start, since dlsym takes a lock. A library's constructor may come before this one.
static void *_Atomic found[5];
#define real_execve (found[0] ?: (found[0] = dlsym(RTLD_NEXT, "execve")))
#define real_execvpe (found[1] ?: (found[1] = dlsym(RTLD_NEXT, "execvpe")))
#define real_fexecve (found[2] ?: (found[2] = dlsym(RTLD_NEXT, "fexecve")))
#define real_posix_spawn (found[3] ?: (found[3] = dlsym(RTLD_NEXT, "posix_spawn")))
#define real_posix_spawnp (found[4] ?: (found[4] = dlsym(RTLD_NEXT, "posix_spawnp")))
__attribute__((constructor)) static void find_functions(void) {
  (void)real_execve, (void)real_execvpe, (void)real_fexecve;
}

STARTS(execve, a, b, c)
STARTS(execvpe, a, b, c)
STARTS(fexecve, 0, b, c)
STARTS(posix_spawn, b, e, f)
STARTS(posix_spawnp, b, e, f)

#define IN_OWN_ENVIRONMENT(name, function)                      \
  EXPORT int heard_##name(word path, word list) __asm__(#name); \
  int heard_##name(word path, word list) { return heard_##function(path, list, (word)environ, 0, 0, 0); }
IN_OWN_ENVIRONMENT(execv, execve)
IN_OWN_ENVIRONMENT(execvp, execvpe)

// These take their arguments one by one.
#define LISTED(name, function, environment)                                           \
  EXPORT int heard_##name(word path, word first, ...) __asm__(#name);                 \
  int heard_##name(word path, word first, ...) {                                      \
    va_list rest;                                                                     \
    size_t count = 1;                                                                 \
    va_start(rest, first);                                                            \
    for (word last = first; last; ++count) last = va_arg(rest, word);                 \
    word list[count], variables = environment;                                        \
    va_end(rest);                                                                     \
    va_start(rest, first);                                                            \
    for (size_t at = 0; at < count; ++at) list[at] = at ? va_arg(rest, word) : first; \
    va_end(rest);                                                                     \
    return heard_##function(path, (word)list, variables, 0, 0, 0);                    \
  }
LISTED(execl, execve, (word)environ)
LISTED(execlp, execvpe, (word)environ)
LISTED(execle, execve, va_arg(rest, word))

// These start a shell by the C library's inner functions, with the process's own environment.
#define BY_SHELL(name)                                                                           \
  EXPORT word heard_##name(WORDS) __asm__(#name);                                                \
  word heard_##name(WORDS) {                                                                     \
    word variables = (word)environ;                                                              \
    MEND(variables);                                                                             \
    for (int index = 0; index < VARIABLES; ++index) {                                            \
      char *const *needed = find(mended, names[index]);                                          \
      if (needed && *needed >= texts && *needed < texts + sizeof texts) putenv(strdup(*needed)); \
    }                                                                                            \
    return ((Function *)REAL(name))(a, b, c, d, e, f);                                           \
  }
BY_SHELL(system)
BY_SHELL(popen)
