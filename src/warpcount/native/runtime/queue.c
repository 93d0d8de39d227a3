// Shares clusters out among workers. It also lets a cluster that speculates wait until all earlier ones have ended,
// after which it is as if it ran in order.
#include <sched.h>
#include <time.h>

#include "runtime.h"

enum { QUICK_LOOKS = 2000, NAP_NANOSECONDS = 50000, MOST_NAPS = 20000 };

// A worker takes a small part of its due at a time, since later clusters may be much longer than the first.
enum { SHARES_OF_DUE = 8 };

// Gives whether there were any. What the worker shows is never later than the first that it gets.
bool take_clusters(Worker *worker) {
  Work *work = &worker->work;
  ClusterQueue *queue = work->queue;
  int64_t next = __atomic_load_n(&queue->next, __ATOMIC_SEQ_CST);
  int64_t share = MIN(MAX((queue->end - next) / (SHARES_OF_DUE * queue->seats), queue->least_share), queue->most_share);
  __atomic_store_n(&queue->taken[work->seat], next, __ATOMIC_SEQ_CST);
  next = __atomic_fetch_add(&queue->next, share, __ATOMIC_SEQ_CST);
  __atomic_store_n(&queue->taken[work->seat], next, __ATOMIC_SEQ_CST);
  if (next >= queue->end) return false;
  work->next = next;
  work->end = next + MIN(share, queue->end - next);
  return true;
}

static bool await_earlier_clusters(const Worker *worker) {
  const ClusterQueue *queue = worker->work.queue;
  uint32_t looks = 0;
  for (uint32_t seat = 0; seat < queue->seats; ++seat)
    while (__atomic_load_n(&queue->taken[seat], __ATOMIC_SEQ_CST) < worker->work.next - 1) {
      // It gives up after a second or two, so that an endless cluster cannot keep Ctrl-C from being noticed.
      if (__atomic_load_n(&queue->is_cancelled, __ATOMIC_RELAXED) || ++looks > QUICK_LOOKS + MOST_NAPS) return false;
      if (looks < QUICK_LOOKS) sched_yield();
      else nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
    }
  return true;
}

// Gives whether it has. A worker with no queue still runs alone.
bool become_earliest(Worker *worker) {
  Speculation *speculation = &worker->speculation;
  if (speculation->is_earliest) return true;
  if (worker->work.queue && !(worker->work.queue->takes_turns && await_earlier_clusters(worker))) return false;
  speculation->earliest_since = worker->work.executed + worker->turn.granted - worker->turn.quantum;
  return speculation->is_earliest = true;
}

void note_end_of_cluster(Worker *worker) {
  Speculation *speculation = &worker->speculation;
  speculation->longest_cluster = MAX(speculation->longest_cluster, worker->work.executed - speculation->ended);
  speculation->ended = worker->work.executed;
  if (speculation->is_earliest) speculation->in_turn += worker->work.executed - speculation->earliest_since;
  speculation->is_earliest = false;
}
