// Lets a cluster that speculates wait until all earlier ones have ended. From then on it is as if it ran in order.
//
// For that, workers take clusters from a queue, one at a time, and each shows which one it has.
#include <sched.h>
#include <time.h>

#include "runtime.h"

enum { QUICK_LOOKS = 2000, NAP_NANOSECONDS = 50000, MOST_NAPS = 20000 };

// Gives whether there was one. What the worker shows is never later than the cluster that it gets.
bool take_cluster(Worker *worker) {
  ClusterQueue *queue = worker->speculation.queue;
  int64_t *shown = &queue->taken[worker->speculation.seat];
  __atomic_store_n(shown, __atomic_load_n(&queue->next, __ATOMIC_SEQ_CST), __ATOMIC_SEQ_CST);
  int64_t number = __atomic_fetch_add(&queue->next, 1, __ATOMIC_SEQ_CST);
  __atomic_store_n(shown, number, __ATOMIC_SEQ_CST);
  if (number >= queue->end) return false;
  worker->work.next = number;
  worker->work.end = number + 1;
  return true;
}

static bool await_earlier_clusters(const Worker *worker) {
  const ClusterQueue *queue = worker->speculation.queue;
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

// Gives whether it has. Without a queue, that is known only while the worker runs alone.
bool become_earliest(Worker *worker) {
  Speculation *speculation = &worker->speculation;
  if (speculation->is_earliest) return true;
  if (speculation->queue ? !await_earlier_clusters(worker) : !speculation->is_alone) return false;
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
