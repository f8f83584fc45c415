#include "runtime/perfmap/advice.h"

#include <fnmatch.h>

static const char NODE[] = "Node.js describes its code only when started with --perf-prof (names, "
			   "code and lines) or --perf-basic-prof (names).";
static const char PHP[] = "PHP describes its code only when started with -d opcache.enable_cli=1 "
			  "-d opcache.jit_buffer_size=64M -d opcache.jit_debug=0x100 (or 0x20 for "
			  "a jitdump).";
static const char LUAJIT[] = "LuaJIT describes its traces only when built with -DLUAJIT_USE_GDBJIT "
			     "or -DLUAJIT_USE_PERFTOOLS.";
static const char PYTHON[] = "Python 3.12 and later names its functions when started with -X perf.";

static const char CCL[] = "The functions of Clozure CL cannot be read: `stack` and `profile` show "
			  "its native frames, and `translate --explain` explains what its "
			  "DISASSEMBLE prints.";

// Clozure CL maps its heap and its kernel's variables here, whatever its program is called.
#define CCL_HEAP UINT64_C(0x300000000000)
#define CCL_STATICS UINT64_C(0x12000)

static const struct {
	const char *module; // a glob
	const char *advice;
} KNOWN_JITS[] = {
	{"libjvm.so", "Its JVM has not finished starting."},
	{"lx86cl*", CCL},
	{"node", NODE},
	{"nodejs", NODE},
	{"libnode.so*", NODE},
	{"beam*.smp", "Erlang describes its code only when started with +JPperf true."},
	{"php", PHP},
	{"php[0-9]*", PHP},
	{"php-fpm*", PHP},
	{"php-cgi*", PHP},
	{"libphp*.so", PHP},
	{"luajit", LUAJIT},
	{"luajit-[0-9]*", LUAJIT},
	{"libluajit[-.]*", LUAJIT},
	{"python3.1[2-9]*", PYTHON},
	{"libpython3.1[2-9]*", PYTHON},
	{"libLLVM*",
	 "It has LLVM, which has registered no object. A JIT built on it needs "
	 "JITEventListener::createGDBRegistrationListener(), or with JITLink a debugger "
	 "plug-in and modules that have debug information."},
};

const char *advise_known_jit(const struct runtime_env *env)
{
	if (target_mapping_at(env->target, CCL_HEAP) && target_mapping_at(env->target, CCL_STATICS))
		return CCL;
	size_t count;
	const struct module *const *modules = target_modules(env->target, &count);
	for (size_t jit = 0; jit < ARRAY_LEN(KNOWN_JITS); jit++)
		for (size_t i = 0; i < count; i++)
			if (module_is_native(modules[i]) &&
			    fnmatch(KNOWN_JITS[jit].module, modules[i]->name, 0) == 0)
				return KNOWN_JITS[jit].advice;
	return NULL;
}
