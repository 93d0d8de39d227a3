// Requests, and the server's orders.
#include "channel.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int server = -1;
static bool was_forked_late;
static word calls_made;
_Thread_local bool has_turn;
_Thread_local word last_call;

enum { RECEIVE, SEND };

// Moves all of `size` bytes. A bad pointer crashes the program, as it does in NVIDIA's runtime.
static void transfer(int way, const void *bytes, size_t size) {
  lower_guards_over((word)bytes, size);
  for (char *at = (char *)bytes; size;) {
    ssize_t done = way == SEND ? send(server, at, size, MSG_NOSIGNAL) : recv(server, at, size, 0);
    if (done > 0) {
      at += done;
      size -= done;
    } else if (done < 0 && errno == EFAULT) {
      raise(SIGSEGV);
    } else if (done == 0 || errno != EINTR) {
      stop("the program lost its connection to warpcount; it must not close files that it did not open");
    }
  }
}

static void copy_rows(char *to, const char *from, word width, word rows, word to_pitch, word from_pitch) {
  lower_guards_over((word)to, (rows - 1) * to_pitch + width);
  lower_guards_over((word)from, (rows - 1) * from_pitch + width);
  for (word row = 0; row < rows; ++row) memmove(to + row * to_pitch, from + row * from_pitch, width);
}

// Through stdio, so that the text keeps its place among what the host printed.
static void print(FILE *stream, size_t size) {
  char *text = malloc(size);
  transfer(RECEIVE, text, size);
  fwrite(text, 1, size, stream);
  free(text);
}

// A function of the program's that a call takes, such as one that gives a block's shared memory. It cannot call CUDA.
static void evaluate(word (*function)(word), word argument) {
  in_callback = 1;
  word value = function(argument);
  in_callback = 0;
  transfer(SEND, &value, sizeof value);
}

static void send_callers(bool as_addresses) {
  static struct {
    word size;
    char text[LONGEST_CALLERS];
  } callers;
  callers.size = (as_addresses ? locate_callers : describe_callers)(callers.text);
  transfer(SEND, &callers, sizeof callers.size + callers.size);
}

static word obey(const Request *request, const void *payload) {
  for (Order order;;) {
    transfer(RECEIVE, &order, sizeof order);
    const word *given = order.operands;
    switch (order.kind) {
      case ORDER_KIND_RETURN:
        take_ticket(given[1], request, payload);
        raise_guards();
        return given[0];
      case ORDER_KIND_STORE: transfer(RECEIVE, (void *)given[0], given[1]); break;
      case ORDER_KIND_LOAD: transfer(SEND, (void *)given[0], given[1]); break;
      case ORDER_KIND_MEASURE: transfer(SEND, &(word){strlen((char *)given[0])}, sizeof(word)); break;
      case ORDER_KIND_COPY:
        copy_rows((char *)given[0], (char *)given[1], given[2], given[3], given[4], given[5]);
        break;
      case ORDER_KIND_PRINT: print(given[0] == STDOUT_FILENO ? stdout : stderr, given[1]); break;
      case ORDER_KIND_CALL_BACK:
        raise_guards();
        start_callback(given[0], given[1], given[2], given[3]);
        break;
      case ORDER_KIND_EVALUATE: evaluate((word (*)(word))given[0], given[1]); break;
      case ORDER_KIND_WAIT: wait_for_callbacks(); break;
      case ORDER_KIND_CONFIRM: transfer(SEND, "", 1); break;
      case ORDER_KIND_NAME_CALLERS: send_callers(given[0]); break;
      default: stop(NULL);
    }
  }
}

static void tell(Request *request, const void *payload) {
  char message[sizeof *request + request->size];  // one write wakes the server once
  request->thread = (word)pthread_self();
  memcpy(message, request, sizeof *request);
  if (request->size) memcpy(message + sizeof *request, payload, request->size);
  transfer(SEND, message, sizeof message);
}

static word converse(Request *request, const void *payload) {
  tell(request, payload);
  return obey(request, payload);
}

// A forked child connects anew. It keeps its parent's mapping, in which strings that it was given may lie.
static void leave_to_parent(void) {
  turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (server < 0) return;
  was_forked_late |= watch->is_initialised;
  close(server);
  drop_guards();
  server = -1, watch = NULL, has_turn = false;
  forget_callbacks();
  take_ticket(0, NULL, NULL);
  forget_layouts();
  forget_origin();
  register_all_again();
}

__attribute__((constructor)) static void follow_forks(void) { pthread_atfork(NULL, NULL, leave_to_parent); }

void take_turn(void) {
  pthread_mutex_lock(&turn);
  has_turn = true;
}

word ask(Request *request, const void *payload) {
  int saved = errno;
  take_turn();
  if (server < 0) server = connect_to_server(was_forked_late);
  for (Request news; take_registered(&news) || take_waker(&news) || take_mark(&news);) converse(&news, NULL);
  Request arrays;
  for (const void *some; (some = take_suballocations(&arrays));) converse(&arrays, some);
  Request origin;
  const void *description = take_origin(&origin);
  if (description) tell(&origin, description);
  last_call = ++calls_made;
  word answer = !description && enqueue(request, payload) ? 0 : converse(request, payload);
  end_turn(0, 0);
  errno = saved;
  return answer;
}

bool begin_turn(void) {
  if (!watch || in_callback || has_turn) return false;
  take_turn();
  return true;
}

void end_turn(word call, word argument) {
  if (call) converse(&(Request){.call = call, .arguments = {argument}}, NULL);
  has_turn = false;
  pthread_mutex_unlock(&turn);
}
