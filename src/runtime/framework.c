#include "runtime/framework.h"

#include <fnmatch.h>

#include "base/text.h"

// clang-format off
static const char *const common_names[] = {
	"System", "mscorlib", "netstandard", "Interop", "Microsoft.Win32", "Microsoft.CSharp",
	"Microsoft.VisualBasic", "Microsoft.AspNetCore", "Microsoft.Extensions", "FSharp.Core",
	"Microsoft.FSharp", "WindowsBase", "Accessibility", NULL,
};

// The types of the core library that are shown by their keywords.
static const char *const keywords[] = {
	"object", "string", "bool", "char", "sbyte", "byte", "short", "ushort", "int", "uint",
	"long", "ulong", "nint", "nuint", "float", "double", "decimal", NULL,
};
// clang-format on

// What the framework generates for reflection, regular expressions, `dynamic`, serialisers,
// dependency injection and the binding of requests.
static const char *const generated[] = {
	"InvokeStub_*",
	"Regex[0-9]*_*",
	"CallSite.Target(*",
	"ResolveService(*",
	"lambda_method*Microsoft.AspNetCore.Http.HttpContext*",
};

// A leading star lets a wrapper's kind precede the name.
const struct category_rule framework_rules[] = {
	// Compiling a method may run a static constructor, which is ordinary code.
	{"*..cctor()", CATEGORY_MANAGED, NULL},

	{"*System.GC.*Collect(*", CATEGORY_GC, "forcing collections"},
	{"System.GC.RunFinalizers(*", CATEGORY_GC, "running finalizers"},
	{"*System.GC.*Allocate*Array*", CATEGORY_GC, NULL},
	{"*System.GC.*", CATEGORY_GC, "calling the collector"},
	{"*System.String.FastAllocateString(*", CATEGORY_GC, NULL},

	// Generating IL is the first half of compiling.
	{"System.Reflection.Emit.*Invoke(*", CATEGORY_NONE, NULL},
	{"System.Reflection.Emit.*", CATEGORY_JIT, NULL},
	{"System.Linq.Expressions.Compiler.*", CATEGORY_JIT, NULL},
	{"System.Text.RegularExpressions.Regex*Compiler.*", CATEGORY_JIT, NULL},

	{"System.Exception.*", CATEGORY_EXCEPTION, NULL},
	{"System.*Exception..ctor(*", CATEGORY_EXCEPTION, NULL},
	{"System.*.Throw*Exception*(*", CATEGORY_EXCEPTION, NULL},
	{"System.Runtime.ExceptionServices.*", CATEGORY_EXCEPTION, NULL},
	{"System.Runtime.CompilerServices.TaskAwaiter.ThrowForNonSuccess(*", CATEGORY_EXCEPTION,
	 NULL},

	// Its consumers wait in a semaphore for work, and not for each other.
	{"System.Collections.Concurrent.BlockingCollection<*>.TryTake*", CATEGORY_RUNTIME, NULL},
	{"*System.Threading.Monitor.Enter*", CATEGORY_LOCK, NULL},
	{"*System.Threading.Monitor.TryEnter*", CATEGORY_LOCK, NULL},
	{"*System.Threading.Monitor.Exit*", CATEGORY_LOCK, NULL},
	{"System.Threading.SpinLock.*", CATEGORY_LOCK, NULL},
	{"System.Threading.ReaderWriterLock*", CATEGORY_LOCK, NULL},
	{"System.Threading.SemaphoreSlim.Wait(*", CATEGORY_LOCK, NULL},
	{0},
};

enum { KEY_MODULUS = 32, ECMA_KEY_SIZE = 16 };

// The first bytes of each key's modulus, with the token that the key is better known by.
static const uint8_t keys[][8] = {
	{0x07, 0xd1, 0xfa, 0x57, 0xc4, 0xae, 0xd9, 0xf0}, // b03f5f7f11d50a3a
	{0x4b, 0x86, 0xc4, 0xcb, 0x78, 0x54, 0x9b, 0x34}, // cc7b13ffcd2ddd51
	{0x8d, 0x56, 0xc7, 0x6f, 0x9e, 0x86, 0x49, 0x38}, // 7cec85d7bea7798e
	{0xb5, 0xfc, 0x90, 0xe7, 0x02, 0x7f, 0x67, 0x87}, // 31bf3856ad364e35
	{0xf3, 0x3a, 0x29, 0x04, 0x4f, 0xa9, 0xd7, 0x40}, // adb9793829ddae60
	{0x79, 0x15, 0x99, 0x77, 0xd2, 0xd0, 0x3a, 0x8e}, // 0738eb9f132ed756
};

static bool starts_with_any(const char *name, const char *const *list)
{
	for (size_t i = 0; list[i]; i++) {
		size_t len = strlen(list[i]);
		if (strncmp(name, list[i], len) == 0 && (!name[len] || name[len] == '.'))
			return true;
	}
	return false;
}

static bool is_named(const char *name, const char *const *more_names)
{
	return starts_with_any(name, common_names) || starts_with_any(name, more_names);
}

static bool is_platform_key(struct bytes key)
{
	for (size_t i = 0; key.len >= KEY_MODULUS + sizeof(*keys) && i < ARRAY_LEN(keys); i++)
		if (memcmp(key.data + KEY_MODULUS, keys[i], sizeof(*keys)) == 0)
			return true;
	return key.len == ECMA_KEY_SIZE; // the stand-in of ECMA-335 II.6.2.1.3
}

enum certainty framework_has_assembly(const struct metadata *md, const char *const *more_names)
{
	if (!md)
		return ANSWER_UNKNOWN;
	const char *name = metadata_string(md, COL_ASSEMBLY_NAME, 1);
	return is_named(name, more_names) && is_platform_key(metadata_blob(md, COL_ASSEMBLY_KEY, 1))
		       ? ANSWER_YES
		       : ANSWER_NO;
}

bool framework_has_name(const char *name, const char *module, const char *const *more_names)
{
	// A dynamic method's module is only the one whose private members it may use.
	static const char dynamic[] = "DynamicClass.";
	if (text_starts_with(name, dynamic)) {
		for (size_t i = 0; i < ARRAY_LEN(generated); i++)
			if (fnmatch(generated[i], name + strlen(dynamic), 0) == 0)
				return true;
		return false;
	}
	return is_named(module ? module : name, more_names) ||
	       (!module && starts_with_any(name, keywords));
}
