// The stand-in knows nothing of CUDA's rules. It is preloaded into every process of the program, and sleeps until
// one calls CUDA. It then sends each call down a socket, and obeys the server's orders until one of them is to return.
// host/transport/channel.py is the other end.
#pragma once

#include <dlfcn.h>

#include "layout.h"

typedef uint64_t word;

// Asks with some arguments, and zeros for the rest.
#define ASK(number, ...) ask(&(Request){.call = number, .arguments = {__VA_ARGS__}}, NULL)

// The C library's own function of that name.
#define REAL(name)                             \
  ({                                           \
    static void *_Atomic real;                 \
    if (!real) real = dlsym(RTLD_NEXT, #name); \
    real;                                      \
  })

// Pointers and integers are passed alike, so one signature serves all of the C library's functions.
#define WORDS word a, word b, word c, word d, word e, word f
typedef word Function(WORDS);

// The server's answer, whatever it means. The payload has `request->size` bytes.
word ask(Request *request, const void *payload);

// For calls that the program does not know it makes. No other thread's call comes between the two.
bool begin_turn(void);
void end_turn(word call, word argument);
void take_turn(void);  // whether or not the process has called CUDA

extern _Thread_local bool has_turn;
extern _Thread_local word last_call;  // this thread's, among all of the process's

// connection.c
int connect_to_server(bool was_forked_late);
_Noreturn void stop(const char *reason);

// entries.c
enum { NOT_PERMITTED = 800 };
int remember_error(int error);
extern uint8_t runtime_release;  // of the runtime whose function in C was called last

// launch.c
void forget_layouts(void);

// queue.c
void take_ticket(word number, const Request *request, const void *payload);  // with 0, all tickets are given up
bool enqueue(const Request *request, const void *payload);

// registry.c
bool take_registered(Request *request);
void register_all_again(void);

// allocators.c
const void *take_suballocations(Request *request);

// callers.c
enum { LONGEST_CALLERS = 4096 };
bool is_in_python(void *address);
bool keeps_time_to_itself(void *caller);
size_t describe_callers(char text[LONGEST_CALLERS]);
size_t locate_callers(char text[LONGEST_CALLERS]);

// threads.c
bool take_waker(Request *request);

// origin.c and nvtx.c
const void *take_origin(Request *request);  // gives the payload, or NULL if there is no news
void forget_origin(void);
bool take_mark(Request *request);

// processes.c
extern char channel_name[];
void write_log(char kind, const char *text);

// guards.c
extern Watch *watch;
void raise_guards(void);
void drop_guards(void);
void lower_guards_over(word start, word size);
void before_system_access(const void *start, size_t size, int is_write);

// callbacks.c
void start_callback(word function, word first, word second, word third);
void wait_for_callbacks(void);
void forget_callbacks(void);
extern _Thread_local int in_callback;

// What a stream means to an entry point whose name ends in _ptsz: 0 is cudaStreamPerThread.
static inline word per_thread(word stream) { return stream ? stream : 2; }
