// Who may use a type or member (ECMA-335 I.8.5.3), with InternalsVisibleTo and
// IgnoresAccessChecksTo. Unknown types leave the context's doubt.
#pragma once

#include "cil/member.h"

// `from` is the type whose code asks. Returns the part of `type` that it cannot see, or NULL.
const struct cil_type *cil_hidden_part(struct cil_class *from, const struct cil_type *type);
// For a member of `owner` with these flags. `instance` is the type of the object that it is used
// on, which matters for a protected member; NULL if there is none.
bool cil_can_access(const struct cil_method *from, const struct cil_type *owner, uint32_t flags,
		    const struct cil_type *instance);
