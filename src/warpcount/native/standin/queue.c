// Launches that need no answer, since the server has given a ticket for their like. host/launch_queue.py runs them.
// All of this runs in the turn.
#include <pthread.h>
#include <string.h>

#include "channel.h"

typedef struct {
  word kernel, flags, release, size;
  char configuration[offsetof(Configuration, attributes)];
} Ticket;

static Ticket tickets[MAX_TICKETS];
static word ticket_count;
static pthread_t holder;

static Ticket ticket_for(const Request *launch, const void *payload) {
  Ticket ticket = {launch->arguments[0], launch->arguments[1], launch->arguments[2], launch->size, {0}};
  memcpy(ticket.configuration, payload, sizeof ticket.configuration);
  return ticket;
}

void take_ticket(word number, const Request *request, const void *payload) {
  if ((ticket_count = number)) tickets[number - 1] = ticket_for(request, payload);
  holder = pthread_self();
}

bool enqueue(const Request *request, const void *payload) {
  if (!ticket_count || request->call != INNER_CALL_LAUNCH || holder != pthread_self()) return false;
  Queue *queue = &watch->queue;
  const Configuration *how = payload;
  word size = request->size - sizeof *how, index = 0;
  bool has_room = queue->count < MAX_QUEUED && queue->size + size < QUEUE_BYTES;
  if (!has_room || how->attribute_count || watch->read_clock) return false;
  Ticket wanted = ticket_for(request, payload);
  while (memcmp(&tickets[index], &wanted, sizeof wanted))
    if (++index == ticket_count) return false;
  queue->entries[queue->size] = index;
  memcpy(queue->entries + queue->size + 1, how + 1, size);
  ++queue->count;
  __atomic_store_n(&queue->size, queue->size + 1 + size, __ATOMIC_RELEASE);
  return true;
}
