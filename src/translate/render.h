// These functions append the parts of a translation's entry (translate.h) to the caller's buffer,
// in the notation that was asked for.
#pragma once

#include "translate/translate.h"

// The instruction, datum, label or comment; for hex, the bytes. Nothing for a blank or an error.
void render_text(struct strbuf *out, const struct translation *translation,
		 const struct entry *entry);
// The definition of entry->label.
void render_label(struct strbuf *out, const struct translation *translation,
		  const struct entry *entry);
// The listing's own comment on code or a label, and Lisp's name for what the notation cannot name.
void render_remark(struct strbuf *out, const struct translation *translation,
		   const struct entry *entry);
// [12] or [0x401126], if the entry has an address.
void render_offset(struct strbuf *out, const struct translation *translation,
		   const struct entry *entry);
