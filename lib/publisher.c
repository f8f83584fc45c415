// The public functions, and the lock under which they drive the outputs.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "failure.h"
#include "gdb.h"
#include "jitdump.h"
#include "perf_map.h"
#include "unwinder.h"

enum {
	DEFAULT_OUTPUTS = JITGLASS_OUTPUT_GDB | JITGLASS_OUTPUT_UNWINDER,
	FILE_OUTPUTS = JITGLASS_OUTPUT_JITDUMP | JITGLASS_OUTPUT_PERF_MAP,
	STRUCT_SIZE_MAX = 4096,
	UNWRITTEN_MAX = 1 << 16,
};

struct jitglass_publisher {
	uint32_t outputs;
	char *directory;
	struct jg_index index;
	TAILQ_HEAD(, jg_entry) unflushed; // oldest first
	struct jg_gdb gdb;
	struct jg_jitdump jitdump;
	struct jg_perf_file perf_map;
	bool lacks_files; // in the child of a fork, until its first flush
	LIST_ENTRY(jitglass_publisher) link;
};

// One for all publishers, as they share the process's descriptor.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int holder_cancel_state;
static LIST_HEAD(, jitglass_publisher) publishers;
static int fork_handlers_error;

// A thread that was cancelled in write() would keep the lock for ever.
static void lock(void)
{
	int state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_mutex_lock(&mutex);
	holder_cancel_state = state;
}

static void unlock(void)
{
	int state = holder_cancel_state;
	pthread_mutex_unlock(&mutex);
	pthread_setcancelstate(state, NULL);
}

static void close_files(struct jitglass_publisher *publisher)
{
	jg_jitdump_close(&publisher->jitdump);
	jg_perf_file_close(&publisher->perf_map);
}

// The child gets files of its own only if it flushes: most children just call exec.
static void unlock_in_child(void)
{
	struct jitglass_publisher *publisher;
	LIST_FOREACH (publisher, &publishers, link) {
		jg_index_forget_readers(&publisher->index);
		// Now, since a daemon goes on to close every descriptor and reuse the numbers.
		jg_perf_file_leave(&publisher->jitdump.file);
		jg_perf_file_leave(&publisher->perf_map);
		publisher->lacks_files = true;
	}
	unlock();
}

static void add_fork_handlers(void)
{
	fork_handlers_error = pthread_atfork(lock, unlock, unlock_in_child);
}

// Copies a struct that begins with its size, from a caller that may know a newer header.
static int import_struct(const char *type, const void *from, void *to, size_t size)
{
	uint32_t given;
	memcpy(&given, from, sizeof(given));
	if (given < size || given > STRUCT_SIZE_MAX)
		return jg_fail(EINVAL, "struct_size is %u; set it to sizeof(struct %s)", given,
			       type);
	for (size_t i = size; i < given; i++)
		if (((const uint8_t *)from)[i] != 0)
			return jg_fail(E2BIG,
				       "struct %s sets a field that this libjitglass is too "
				       "old to know",
				       type);
	memcpy(to, from, size);
	return 0;
}

static int open_files(struct jitglass_publisher *publisher)
{
	close_files(publisher);
	publisher->lacks_files = false;
	int status = 0, map_status = 0;
	if (publisher->outputs & JITGLASS_OUTPUT_JITDUMP)
		status = jg_jitdump_open(&publisher->jitdump, publisher->directory);
	if (publisher->outputs & JITGLASS_OUTPUT_PERF_MAP)
		map_status = jg_perf_map_open(&publisher->perf_map);
	return map_status ? map_status : status;
}

static int choose_outputs(uint32_t asked, uint32_t *ret)
{
	if (asked & ~(uint32_t)(DEFAULT_OUTPUTS | FILE_OUTPUTS))
		return jg_fail(EINVAL, "outputs has an unknown bit: %#x", asked);
	*ret = asked ? asked : DEFAULT_OUTPUTS;
	if (!(*ret & JITGLASS_OUTPUT_UNWINDER) || jg_unwinder_find())
		return 0;
	*ret &= ~(uint32_t)JITGLASS_OUTPUT_UNWINDER;
	return asked ? jg_fail(ENOSYS, "there is no unwinder: libgcc_s.so.1 cannot be loaded") : 0;
}

static char *choose_directory(const char *asked)
{
	const char *directory = asked ? asked : secure_getenv("JITDUMPDIR");
	if (!directory || !*directory)
		directory = "/tmp";
	// A child of fork may open its file after the working directory has changed.
	char *absolute = realpath(directory, NULL);
	return absolute ? absolute : strdup(directory);
}

int jitglass_create(const struct jitglass_options *options, struct jitglass_publisher **ret)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct jitglass_options known = {0};
	if (!ret)
		return jg_fail(EINVAL, "jitglass_create() has nowhere to put its result");
	int status =
		options ? import_struct("jitglass_options", options, &known, sizeof(known)) : 0;
	if (status || (status = choose_outputs(known.outputs, &known.outputs)))
		return status;
	pthread_once(&once, add_fork_handlers);
	struct jitglass_publisher *publisher = calloc(1, sizeof(*publisher));
	if (fork_handlers_error || !publisher ||
	    !(publisher->directory = choose_directory(known.directory))) {
		free(publisher);
		return jg_fail_memory();
	}
	publisher->outputs = known.outputs;
	TAILQ_INIT(&publisher->unflushed);

	lock();
	LIST_INSERT_HEAD(&publishers, publisher, link);
	status = open_files(publisher);
	unlock();
	if (status)
		jitglass_destroy(publisher);
	else
		*ret = publisher;
	return status;
}

void jitglass_destroy(struct jitglass_publisher *publisher)
{
	if (!publisher)
		return;
	lock();
	LIST_REMOVE(publisher, link);
	jg_gdb_deinit(&publisher->gdb);
	for (struct jg_entry *entry = publisher->index.first[0]; entry; entry = entry->next[0])
		jg_unwinder_withdraw(entry);
	close_files(publisher);
	unlock();
	jg_index_deinit(&publisher->index);
	free(publisher->directory);
	free(publisher);
}

int jitglass_add(struct jitglass_publisher *publisher, const struct jitglass_function *function)
{
	if (!publisher || !function)
		return jg_fail(EINVAL, "jitglass_add() needs a publisher and a function");
	struct jitglass_function description;
	struct jg_function *copy;
	int status =
		import_struct("jitglass_function", function, &description, sizeof(description));
	if (status || (status = jg_function_create(&description, &copy)))
		return status;

	struct jg_entry *entry, *previous;
	lock();
	status = jg_index_insert(&publisher->index, copy, &entry, &previous);
	if (!status) {
		TAILQ_INSERT_TAIL(&publisher->unflushed, entry, unflushed);
		if (publisher->outputs & JITGLASS_OUTPUT_GDB)
			jg_gdb_add(&publisher->gdb, entry, previous);
	}
	unlock();
	if (status)
		free(copy);
	return status;
}

int jitglass_withdraw(struct jitglass_publisher *publisher, const void *code)
{
	if (!publisher)
		return jg_fail(EINVAL, "jitglass_withdraw() needs a publisher");
	lock();
	struct jg_entry *entry = jg_index_find(&publisher->index, (uintptr_t)code);
	bool found = entry && entry->address == (uintptr_t)code;
	if (found) {
		if (!entry->is_flushed)
			TAILQ_REMOVE(&publisher->unflushed, entry, unflushed);
		if (publisher->outputs & JITGLASS_OUTPUT_GDB)
			jg_gdb_withdraw(&publisher->gdb, entry);
		jg_unwinder_withdraw(entry);
		jg_index_remove(&publisher->index, entry);
	}
	unlock();
	return found ? 0 : jg_fail(ENOENT, "no function starts at %p", code);
}

// Keeps the last failure, as jitglass_error() does.
static void keep_failure(int *status, int result)
{
	if (result)
		*status = result;
}

static int write_files(struct jitglass_publisher *publisher)
{
	struct jg_perf_file *dump = &publisher->jitdump.file, *map = &publisher->perf_map;
	// New files start with all that was inherited.
	bool all = publisher->lacks_files;
	int status = all ? open_files(publisher) : 0;
	pid_t tid = dump->pid ? gettid() : 0;
	struct jg_entry *entry =
		all ? publisher->index.first[0] : TAILQ_FIRST(&publisher->unflushed);
	while (entry) {
		struct jg_entry *above = entry->next[0];
		if (dump->pid)
			jg_jitdump_put(&publisher->jitdump, entry->function,
				       above ? above->address : UINT64_MAX, tid);
		if (map->pid)
			jg_perf_map_put(map, entry->function);
		entry = all ? above : TAILQ_NEXT(entry, unflushed);
		if (!entry || dump->unwritten.size + map->unwritten.size > UNWRITTEN_MAX) {
			keep_failure(&status, jg_perf_file_write(dump));
			keep_failure(&status, jg_perf_file_write(map));
		}
	}
	return status;
}

int jitglass_flush(struct jitglass_publisher *publisher)
{
	if (!publisher)
		return jg_fail(EINVAL, "jitglass_flush() needs a publisher");
	int status = 0;
	lock();
	if (publisher->outputs & FILE_OUTPUTS)
		keep_failure(&status, write_files(publisher));
	if (publisher->outputs & JITGLASS_OUTPUT_UNWINDER)
		keep_failure(&status, jg_unwinder_flush(TAILQ_FIRST(&publisher->unflushed)));
	if (publisher->outputs & JITGLASS_OUTPUT_GDB)
		keep_failure(&status, jg_gdb_flush(&publisher->gdb));
	struct jg_entry *entry;
	TAILQ_FOREACH (entry, &publisher->unflushed, unflushed)
		entry->is_flushed = true;
	TAILQ_INIT(&publisher->unflushed);
	unlock();
	return status;
}

static void copy_cut(char *to, size_t room, const char *text)
{
	size_t length = strnlen(text, room - 1);
	memcpy(to, text, length);
	to[length] = '\0';
}

int jitglass_lookup(struct jitglass_publisher *publisher, const void *address,
		    struct jitglass_location *ret)
{
	if (!publisher || !ret || ret->struct_size < sizeof(*ret))
		return -EINVAL;
	unsigned phase = jg_index_begin_read(&publisher->index);
	const struct jg_entry *entry = jg_index_find(&publisher->index, (uintptr_t)address);
	if (entry) {
		const struct jg_function *function = entry->function;
		const struct jitglass_line *line = jg_function_line_at(
			function, (uint32_t)((uintptr_t)address - entry->address));
		ret->kind = function->kind;
		ret->code = (const void *)function->address;
		ret->code_size = function->size;
		ret->line = line ? line->line : 0;
		copy_cut(ret->name, sizeof(ret->name), function->name);
		copy_cut(ret->file, sizeof(ret->file), line ? line->file : "");
	}
	jg_index_end_read(&publisher->index, phase);
	return entry ? 0 : -ENOENT;
}
