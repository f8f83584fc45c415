// What SBCL's code stands for, and which functions are its own.
#include "base/text.h"
#include "runtime/sbcl/sbcl.h"

static const struct category_rule functions[] = {
	{"SB-KERNEL:*SUB-GC", CATEGORY_GC, NULL},
	{"SB-EXT:GC", CATEGORY_GC, NULL},
	{"SB-VM::*ALLOC-TRAMP*", CATEGORY_GC, NULL},
	{"maybe_gc", CATEGORY_GC, NULL},
	{"collect_garbage", CATEGORY_GC, NULL},
	{"lisp_alloc", CATEGORY_GC, NULL},
	{"sig_stop_for_gc_handler", CATEGORY_GC, "stopped for a collection"},
	{"SB-C:*COMPILE-IN-LEXENV", CATEGORY_JIT, NULL},
	{"SB-C::SUB-COMPILE-FILE", CATEGORY_JIT, NULL},
	{"ERROR", CATEGORY_EXCEPTION, "signalling"},
	{"SB-KERNEL::%SIGNAL", CATEGORY_EXCEPTION, "signalling"},
	{"SB-KERNEL:INTERNAL-ERROR", CATEGORY_EXCEPTION, "signalling"},
	{"SB-THREAD::%WAIT-FOR-MUTEX*", CATEGORY_LOCK, NULL},
	{"SB-THREAD::MUTEX-WAIT", CATEGORY_LOCK, NULL},
	{0},
};

// Symbols of COMMON-LISP are printed without their package.
static bool is_framework(const char *name, const char *module)
{
	(void)module;
	return text_starts_with(name, "SB-") || !strpbrk(name, ":(");
}

const struct runtime_categories sbcl_categories = {
	.functions = functions,
	.is_framework = is_framework,
};
