// One thread's share of a batch: it checks bodies, and files their findings in a part.
#pragma once

#include "select/il_select.h"
#include "verify/batch.h"

struct batch_worker *worker_create(const struct batch_options *options);
void worker_destroy(struct batch_worker *worker);
void worker_check_file(struct batch_worker *worker, struct batch_part *part);
struct error *worker_check_program(struct batch_worker *worker, struct batch_part *part,
				   struct program *program);
const struct il_selector *worker_selector(const struct batch_worker *worker);
