// Failures: a negative errno value, and a reason that is kept for each thread.
// Names inside the library begin with jg_, as the static library shares them with its user.
#pragma once

#include <errno.h>

// Sets what jitglass_error() gives, and returns -code.
int jg_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Fails with errno: "cannot VERB PATH: No space left on device".
int jg_fail_file(const char *verb, const char *path);
int jg_fail_memory(void);
// Puts "SUBJECT: " before the reason, and returns `status`.
int jg_fail_about(int status, const char *subject);
