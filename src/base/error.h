// An error says what failed and on what, keeps its cause, and may hint at one remedy. A function
// that can fail returns one, or NULL for success. Whoever receives an error owns it, and either
// returns it or destroys it.
//
//	TRY(error_wrap(file_map(path, &file), "cannot read the snapshot"));
#pragma once

#include "base/alloc.h"

// The second column is the "code" of a JSON error: scripts depend on it.
#define ERROR_CODES(X)                                                                             \
	X(ERR_USAGE, "usage")                                                                      \
	X(ERR_NOT_FOUND, "not-found")                                                              \
	X(ERR_NO_PROCESS, "no-process")                                                            \
	X(ERR_NO_JIT, "no-jit")                                                                    \
	X(ERR_NO_MATCH, "no-match")                                                                \
	X(ERR_DENIED, "permission")                                                                \
	X(ERR_UNSUPPORTED, "unsupported")                                                          \
	X(ERR_UNAVAILABLE, "unavailable")                                                          \
	X(ERR_MALFORMED, "malformed")                                                              \
	X(ERR_TRUNCATED, "truncated")                                                              \
	X(ERR_UNREADABLE, "unreadable")                                                            \
	X(ERR_MISMATCH, "mismatch")                                                                \
	X(ERR_LIMIT, "limit")                                                                      \
	X(ERR_TIMEOUT, "timeout")                                                                  \
	X(ERR_SYSTEM, "system")

enum error_code {
#define AS_ID(id, name) id,
	ERROR_CODES(AS_ID)
#undef AS_ID
};

struct error {
	enum error_code code; // callers branch on this, never on the text
	char *message;	      // whole: "what failed: its cause: that one's cause"
	char *hint;	      // NULL, or the remedy for a condition that was checked
};

struct error *error_new(enum error_code code, const char *format, ...) PRINTF_LIKE(2, 3);
// Appends the system's text for `number`, and takes the code from it.
struct error *error_errno(int number, const char *format, ...) PRINTF_LIKE(2, 3);
// Puts context before the message and returns `cause`. NULL passes through.
struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2, 3);
// Replaces the hint and returns `err`.
struct error *error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
struct error *error_copy(const struct error *err);
void error_destroy(struct error *err);
const char *error_code_name(enum error_code code);

// Returns the error of `call`, for functions that hold nothing to release.
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *tried_ = (call);                                                     \
		if (tried_)                                                                        \
			return tried_;                                                             \
	} while (0)
