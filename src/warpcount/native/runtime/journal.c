// Atomics whose order matters and whose results nobody reads, such as sums of floats. While clusters run on several
// threads, each is only written down with its registers. Afterwards one thread makes them all, cluster by cluster.
#include "memory.h"

typedef struct {
  uint32_t op, lanes;
  int64_t cluster;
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
  *entered = (Entered){op - worker->code.ops, lanes, worker->work.next - 1, worker->turn.block->number};
  for (uint32_t row = 0; row < use->row_count; ++row)
    memcpy(entered->rows[row], worker->turn.warp->registers + use->rows[row] * ROW, ROW);
  speculation->journal_used += size;
}

static void go_no_further(Op *op, uint8_t *registers, uint32_t active, uint32_t executing, Worker *worker) {}

INLINE const Entered *next_entered(const Speculation *keeper) {
  return keeper->journal_replayed < keeper->journal_used ? (Entered *)(keeper->journal + keeper->journal_replayed)
                                                         : NULL;
}

// The one whose journal has the earliest atomic that is left, or null.
static Speculation *earliest_keeper(Speculation *const *keepers, uint64_t count) {
  Speculation *earliest = NULL;
  for (uint64_t index = 0; index < count; ++index) {
    const Entered *entered = next_entered(keepers[index]);
    if (entered && (!earliest || entered->cluster < next_entered(earliest)->cluster)) earliest = keepers[index];
  }
  return earliest;
}

// The atomic's own handler makes it.
static void replay_next(Worker *worker, const SiteUse *sites, Speculation *keeper) {
  const Entered *entered = next_entered(keeper);
  Op *op = &worker->code.ops[entered->op];
  const SiteUse *use = &sites[op->site];
  uint8_t *registers = worker->turn.warp->registers;
  for (uint32_t row = 0; row < use->row_count; ++row) memcpy(registers + use->rows[row] * ROW, entered->rows[row], ROW);
  worker->turn.block->number = entered->block;
  Handler *following = op[1].handler;
  op[1].handler = go_no_further;
  op->handler(op, registers, entered->lanes, entered->lanes, worker);
  op[1].handler = following;
  keeper->journal_replayed += sizeof(Entered) + use->row_count * ROW;
}

// Makes some of the atomics, in a worker that has finished its clusters. Gives whether any are left.
EXPORT bool replay_journals(Worker *worker, Speculation *const *keepers, uint64_t count) {
  enum { AT_A_TIME = 20000 };
  fenv_t callers = use_default_arithmetic();
  const SiteUse *sites = worker->speculation.sites;
  worker->speculation.sites = NULL;
  worker->tracking.is_checking = false;
  Speculation *keeper;
  for (int made = 0; (keeper = earliest_keeper(keepers, count)) && made < AT_A_TIME && !worker->status; ++made)
    replay_next(worker, sites, keeper);
  worker->speculation.sites = sites;
  fesetenv(&callers);
  return keeper;
}
