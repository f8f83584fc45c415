// These functions write methods, and what is known of an address, as text or as JSON. They only
// borrow their arguments.
#pragma once

#include "output/json.h"
#include "program/program.h"

// The keys of a method, into the open object.
void method_put_keys(struct json *json, struct program *program, struct program_method *method);
// "freed" or "not current"; NULL for code that calls still go to, or may.
const char *method_fate(struct program *program, struct program_method *method);
// Its name and what it is, on one line. `stable` leaves out what differs from run to run.
void method_print_heading(struct out *out, struct program *program, struct program_method *method,
			  bool stable);
void method_print_table(struct out *out, struct program *program,
			const struct method_list *methods);

// The keys of an address, into the open object.
void address_info_put_keys(struct json *json, struct program *program,
			   const struct address_info *info);
// A line for each hop.
void address_info_print_hops(struct out *out, const struct address_info *info);
void address_info_print(struct out *out, struct program *program, const struct address_info *info);
