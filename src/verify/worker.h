// One thread's share of a survey: it checks bodies, and files their findings in a part.
#pragma once

#include "select/il_select.h"
#include "verify/survey.h"

struct survey_worker *worker_create(const struct survey_options *options);
void worker_destroy(struct survey_worker *worker);
void worker_check_file(struct survey_worker *worker, struct survey_part *part);
struct error *worker_check_program(struct survey_worker *worker, struct survey_part *part,
				   struct program *program);
const struct il_selector *worker_selector(const struct survey_worker *worker);
