// Tables for the process's own unwinder, which C++ exceptions and backtrace() use. Callers hold
// the library's lock, except for jg_unwinder_find().
#pragma once

#include "index.h"

// Looks for the unwinder, once. The other functions need it to have been found.
bool jg_unwinder_find(void);
// Registers `first` and the entries that follow it in the list of the unflushed.
int jg_unwinder_flush(struct jg_entry *first);
void jg_unwinder_withdraw(struct jg_entry *entry);
