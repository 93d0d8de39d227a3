// Atomics whose order matters and whose results nobody reads, such as sums of floats. While clusters run on several
// threads, each is only written down with its registers. Afterwards one thread makes them all, cluster by cluster.
#include "memory.h"

typedef struct {
  uint32_t op, lanes;
  uint64_t block;
  Row rows[];
} Entered;

INLINE const SiteUse *use_at(const Worker *worker, const Op *op) { return &worker->speculation.sites[op->site]; }

void enter_in_journal(Worker *worker, const Op *op, uint32_t lanes) {
  Speculation *speculation = &worker->speculation;
  const SiteUse *use = use_at(worker, op);
  uint64_t size = sizeof(Entered) + use->row_count * ROW;
  if (speculation->journal_used + size > speculation->journal_room) {
    halt(worker, STATUS_CONFLICT, op, lanes);
    return;
  }
  Entered *entered = (Entered *)(speculation->journal + speculation->journal_used);
  *entered = (Entered){op - worker->code.ops, lanes, worker->turn.block->number};
  for (uint32_t row = 0; row < use->row_count; ++row)
    memcpy(entered->rows[row], worker->turn.warp->registers + use->rows[row] * ROW, ROW);
  speculation->journal_used += size;
}

static void go_no_further(Op *op, uint8_t *registers, uint32_t active, uint32_t executing, Worker *worker) {}

// Has each atomic's own handler make it, in a worker that has finished its clusters.
EXPORT void replay_journal(Worker *worker, const uint8_t *start, const uint8_t *end) {
  fenv_t callers = use_default_arithmetic();
  const SiteUse *sites = worker->speculation.sites;
  uint8_t *registers = worker->turn.warp->registers;
  worker->speculation.sites = NULL;
  worker->tracking.is_checking = false;
  while (start < end && !worker->status) {
    const Entered *entered = (const Entered *)start;
    Op *op = &worker->code.ops[entered->op];
    const SiteUse *use = &sites[op->site];
    for (uint32_t row = 0; row < use->row_count; ++row)
      memcpy(registers + use->rows[row] * ROW, entered->rows[row], ROW);
    worker->turn.block->number = entered->block;
    Handler *following = op[1].handler;
    op[1].handler = go_no_further;
    op->handler(op, registers, entered->lanes, entered->lanes, worker);
    op[1].handler = following;
    start += sizeof(Entered) + use->row_count * ROW;
  }
  worker->speculation.sites = sites;
  fesetenv(&callers);
}
