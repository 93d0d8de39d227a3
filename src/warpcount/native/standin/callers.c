// Who is calling. Allocators, compilers and Python's locks poll, or ask the time, on their own account.
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "origin.h"

enum { KNOWN_PLACES = 4096, DEEPEST = 24, NEAREST = 6, LONGEST_PLACE = 120 };

extern int Py_IsInitialized(void) __attribute__((weak, visibility("default")));

static word python_start, python_end;

static int find_python(struct dl_phdr_info *object, size_t size, void *function) {
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment) {
    word start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && (word)function - start < segment->p_memsz)
      python_start = start, python_end = start + segment->p_memsz;
  }
  return python_end != 0;
}

__attribute__((constructor)) static void meet_python(void) {
  void *frame;
  if (!Py_IsInitialized) return;
  dl_iterate_phdr(find_python, Py_IsInitialized);
  backtrace(&frame, 1);  // its first use loads a library
}

bool is_in_python(void *address) { return python_start <= (word)address && (word)address < python_end; }

static bool is_in_pythons_lock(void *address) {
  static _Atomic word known[KNOWN_PLACES];  // twice the address, plus the answer
  _Atomic word *slot = &known[(word)address % KNOWN_PLACES];
  word found = *slot;
  if (found / 2 != (word)address) {
    Dl_info place = {0};
    const char *name = dladdr(address, &place) && place.dli_sname ? place.dli_sname : "";
    bool is_lock = strstr(name, "PyThread_acquire") || strstr(name, "PyEval_RestoreThread") ||
                   strstr(name, "PyMutex_Lock") || strstr(name, "PyParkingLot");
    *slot = found = 2 * (word)address + is_lock;
  }
  return found & 1;
}

static bool is_called_by_pythons_lock(void) {
  void *frames[NEAREST];
  for (int count = backtrace(frames, NEAREST), index = 0; index < count; ++index)
    if (is_in_python(frames[index]) && is_in_pythons_lock(frames[index])) return true;
  return false;
}

static bool holds_any(const char *text, const char *const *parts) {
  while (*parts && !strstr(text, *parts)) ++parts;
  return *parts;
}

static int find_compiler(struct dl_phdr_info *object, size_t size, void *address) {
  static const char *const names[] = {"/libnvrtc", "/libnvJitLink", "/libnvvm", "/libllvmlite", "/libtriton", NULL};
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment)
    if (segment->p_type == PT_LOAD && (word)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
      return holds_any(object->dlpi_name, names) ? 1 : -1;
  return 0;
}

// Code that only waits by the clock, or keeps records with it. No benchmark's or autotuner's is among it.
bool keeps_time_to_itself(void *caller) {
  static const char *const files[] = {"/_pytest/",        "/logging/",         "/tqdm/",
                                      "/numba/",          "/numba_cuda/",      "/llvmlite/",
                                      "/filelock/",       "/subprocess.py",    "/selectors.py",
                                      "/threading.py",    "/queue.py",         "/multiprocessing/",
                                      "/concurrent/",     "/unittest/runner.", "/torch/_dynamo/",
                                      "/torch/_logging/", "/triton/compiler/", NULL};
  if (!is_in_python(caller)) return dl_iterate_phdr(find_compiler, caller) > 0;
  Name file;
  return is_called_by_pythons_lock() || holds_any(read_innermost_file(file), files);
}

// Remembered, since dladdr reads all of a library's symbols. It runs in the turn.
static const char *name_of(void *address) {
  static struct {
    void *address;
    char name[LONGEST_PLACE];
  } known[KNOWN_PLACES];
  typeof(*known) *place = &known[(word)address % KNOWN_PLACES];
  if (place->address != address) {
    Dl_info found = {0};
    dladdr(address, &found);
    snprintf(place->name, sizeof place->name, "%s %s", basename(found.dli_fname ?: ""), found.dli_sname ?: "");
    place->address = address;
  }
  return place->name;
}

// A line for each frame, innermost first: the native ones, and then Python's.
size_t describe_callers(char text[LONGEST_CALLERS]) {
  void *frames[DEEPEST];
  char *end = text;
  for (int count = backtrace(frames, DEEPEST), index = 0; index < count; ++index)
    if (!is_in_python(frames[index])) end += sprintf(end, "%s\n", name_of(frames[index]));
  return name_python_frames(end, text + LONGEST_CALLERS) - text;
}

// A line for each frame outside the stand-in: where its call lies in its library, and that one's path.
size_t locate_callers(char text[LONGEST_CALLERS]) {
  void *frames[DEEPEST];
  char *end = text;
  struct link_map *own = NULL, *object;
  for (int count = python_end ? 0 : backtrace(frames, DEEPEST), index = 0; index < count; ++index) {
    if (!dladdr1(frames[index], &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP)) continue;
    own = own ?: object;
    if (object != own && end + strlen(object->l_name) + LONGEST_PLACE < text + LONGEST_CALLERS)
      end += sprintf(end, "%#lx %s\n", (unsigned long)((word)frames[index] - 1 - object->l_addr), object->l_name);
  }
  return end - text;
}
