// Finds the closures, state machines and local functions that the F# compiler made out of a method.
//
// It names them after the nearest `let`, as in Shapes.walk@21, and puts those of a member beside
// the member's type. So only the method's IL tells whose they are. These functions follow the IL of
// each method that a pattern matches, and have the pattern adopt what they reach.
#pragma once

#include "cil/image.h"
#include "cil/metadata.h"
#include "program/program.h"
#include "select/pattern.h"

void closures_adopt_in_image(struct pattern *pattern, const struct metadata *md,
			     const struct cil_image *image);
// Does nothing unless one of `methods` is such a closure.
void closures_adopt_in_program(struct pattern *pattern, struct program *program,
			       const struct method_list *methods);
