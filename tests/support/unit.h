// cmocka, with the headers that it expects first.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_ok(struct error *err)
{
	if (err)
		fail_msg("%s", err->message);
}

// Consumes `err`.
static inline void assert_error(struct error *err, enum error_code code)
{
	assert_string_equal(err ? error_code_name(err->code) : "success", error_code_name(code));
	error_destroy(err);
}
