// What the JVM's code and threads stand for, and which methods are the JDK's.
#include <fnmatch.h>

#include "base/text.h"
#include "runtime/hotspot/jvm.h"

static const struct category_rule functions[] = {
	{"OptoRuntime::new_*", CATEGORY_GC, NULL},
	{"OptoRuntime::multianewarray*", CATEGORY_GC, NULL},
	{"Runtime1::new_*", CATEGORY_GC, NULL},
	{"InterpreterRuntime::_new(*", CATEGORY_GC, NULL},
	{"InterpreterRuntime::*newarray(*", CATEGORY_GC, NULL},
	{"MemAllocator::*", CATEGORY_GC, NULL},
	{"JVM_GC", CATEGORY_GC, "forcing collections"},
	{"VM_G1*", CATEGORY_GC, "collecting"},
	{"VM_Parallel*", CATEGORY_GC, "collecting"},
	{"VM_Serial*", CATEGORY_GC, "collecting"},
	{"VM_GenCollect*", CATEGORY_GC, "collecting"},
	{"VM_[XZ][A-Z]*", CATEGORY_GC, "collecting"},
	{"VM_Shenandoah*", CATEGORY_GC, "collecting"},
	{"G1BarrierSetRuntime::*", CATEGORY_GC, "in barriers"},
	{"[XZ]BarrierSetRuntime::*", CATEGORY_GC, "in barriers"},
	{"ShenandoahRuntime::*", CATEGORY_GC, "in barriers"},

	{"CompileBroker::*", CATEGORY_JIT, NULL},
	{"Deoptimization::*", CATEGORY_JIT, "deoptimising"},
	{"InterpreterRuntime::frequency_counter_overflow*", CATEGORY_JIT, NULL},
	{"Runtime1::counter_overflow*", CATEGORY_JIT, NULL},

	{"java.lang.Throwable.<init>(*", CATEGORY_EXCEPTION, NULL},
	{"java.lang.Throwable.fillInStackTrace(*", CATEGORY_EXCEPTION, NULL},
	{"JVM_FillInStackTrace", CATEGORY_EXCEPTION, NULL},
	{"OptoRuntime::handle_exception_C*", CATEGORY_EXCEPTION, NULL},
	{"OptoRuntime::rethrow_C*", CATEGORY_EXCEPTION, NULL},
	{"*Runtime*::*exception_handler_for_*", CATEGORY_EXCEPTION, NULL},
	{"*Runtime*::throw_*", CATEGORY_EXCEPTION, NULL},
	{"exception_handler_for_pc_helper*", CATEGORY_EXCEPTION, NULL},
	{"ExceptionBlob", CATEGORY_EXCEPTION, NULL},

	{"ObjectSynchronizer::*", CATEGORY_LOCK, NULL},
	{"LightweightSynchronizer::*", CATEGORY_LOCK, NULL},
	{"ObjectMonitor::*", CATEGORY_LOCK, NULL},
	{"SharedRuntime::complete_monitor_*", CATEGORY_LOCK, NULL},
	{"SharedRuntime::monitor_*", CATEGORY_LOCK, NULL},
	{"Runtime1::monitore*", CATEGORY_LOCK, NULL},
	{"InterpreterRuntime::monitore*", CATEGORY_LOCK, NULL},
	{"java.util.concurrent.locks.*", CATEGORY_LOCK, NULL},
	{0},
};

static const struct category_rule threads[] = {
	{"GC Thread*", CATEGORY_GC, NULL},	     {"G1 *", CATEGORY_GC, NULL},
	{"ParGC Thread*", CATEGORY_GC, NULL},	     {"CMS *", CATEGORY_GC, NULL},
	{"Shenandoah*", CATEGORY_GC, NULL},	     {"[XZ]Worker*", CATEGORY_GC, NULL},
	{"[XZ]Driver*", CATEGORY_GC, NULL},	     {"[XZ]Director", CATEGORY_GC, NULL},
	{"[XZ]Un[cm]*", CATEGORY_GC, NULL},	     {"[XZ]Stat", CATEGORY_GC, NULL},
	{"C[12] CompilerThre*", CATEGORY_JIT, NULL}, {"JVMCI*", CATEGORY_JIT, NULL},
	{"Sweeper thread", CATEGORY_JIT, NULL},	     {0},
};

bool jvm_module_is_framework(const char *module)
{
	return module && !text_ends_with(module, ".jar") &&
	       (text_starts_with(module, "java.") || text_starts_with(module, "jdk."));
}

// The class of a lambda only passes each call on.
static bool is_framework(const char *name, const char *module)
{
	static const char *const packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun."};
	if (strstr(name, "$$Lambda"))
		return true;
	for (size_t i = 0; !module && i < ARRAY_LEN(packages); i++)
		if (text_starts_with(name, packages[i]))
			return true;
	return jvm_module_is_framework(module);
}

static bool is_framework_source(const char *path)
{
	return fnmatch("@(java|javax|jdk|sun|com/sun)/*.java", path, FNM_EXTMATCH) == 0;
}

const struct runtime_categories jvm_categories = {
	.functions = functions,
	.threads = threads,
	.is_framework = is_framework,
	.is_framework_source = is_framework_source,
};
