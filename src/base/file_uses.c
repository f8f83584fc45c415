#include "base/file_uses.h"

#include <pthread.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/strbuf.h"
#include "base/text.h"
#include "base/vec.h"

enum role { ROLE_INPUT, ROLE_OUTPUT, ROLE_REPLACEABLE, ROLE_NONE };

// The names are those under which the file first took each role.
struct file_use {
	const char *input, *output, *second_output;
	bool is_replaceable;
};

static struct {
	pthread_mutex_t lock;
	struct bytemap by_identity;
	VEC(struct file_use *) clashed; // some may have been allowed since
	struct arena arena;
	bool outputs_exist;
} uses = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool clashes(const struct file_use *use)
{
	return use->second_output || (use->output && use->input && !use->is_replaceable);
}

// With `entry`, `status` is of the folder in which a file of that name would be.
static struct file_use *note(const struct stat *status, const char *entry, enum role role,
			     const char *name)
{
	// Pipes and sockets lose nothing by being read and written, but two writers garble them.
	bool keeps_data = entry || S_ISREG(status->st_mode) || S_ISBLK(status->st_mode);
	if (!keeps_data && (role != ROLE_OUTPUT || S_ISCHR(status->st_mode)))
		return NULL;
	struct strbuf key = {0};
	strbuf_add_bytes(&key, &status->st_dev, sizeof(status->st_dev));
	strbuf_add_bytes(&key, &status->st_ino, sizeof(status->st_ino));
	strbuf_add(&key, entry ? entry : "");
	pthread_mutex_lock(&uses.lock);
	union map_value *slot = &bytemap_insert(&uses.by_identity, key.data, key.len, NULL)->value;
	if (!slot->pointer)
		slot->pointer = arena_new(&uses.arena, struct file_use);
	struct file_use *use = slot->pointer;
	bool clashed_before = clashes(use);
	if (role == ROLE_INPUT && !use->input) {
		use->input = arena_strdup(&uses.arena, name);
	} else if (role == ROLE_OUTPUT && use->output) {
		use->second_output = arena_strdup(&uses.arena, name);
	} else if (role == ROLE_OUTPUT) {
		use->output = arena_strdup(&uses.arena, name);
		uses.outputs_exist |= !entry && status->st_size > 0;
	}
	use->is_replaceable |= role == ROLE_REPLACEABLE;
	if (clashes(use) && !clashed_before)
		vec_push(&uses.clashed, use);
	pthread_mutex_unlock(&uses.lock);
	strbuf_deinit(&key);
	return use;
}

static struct file_use *note_fd(int fd, enum role role, const char *name)
{
	struct stat status;
	return fstat(fd, &status) == 0 ? note(&status, NULL, role, name) : NULL;
}

static struct file_use *note_path(const char *path, enum role role)
{
	struct stat status;
	if (stat(path, &status) == 0)
		return note(&status, NULL, role, path);
	const char *entry = path_basename(path);
	char *folder = xasprintf("%.*s.", (int)(entry - path), path);
	bool has_folder = stat(folder, &status) == 0;
	free(folder);
	return has_folder ? note(&status, entry, role, path) : NULL;
}

void file_note_input(int fd, const char *name)
{
	note_fd(fd, ROLE_INPUT, name);
}

void file_note_input_path(const char *path)
{
	note_path(path, ROLE_INPUT);
}

struct file_use *file_note_output(int fd, const char *name)
{
	return note_fd(fd, ROLE_OUTPUT, name);
}

struct file_use *file_note_output_path(const char *path)
{
	return note_path(path, ROLE_OUTPUT);
}

void file_renew_output(const struct file_use *use, const char *path)
{
	if (note_path(path, ROLE_NONE) != use)
		note_path(path, ROLE_OUTPUT);
}

void file_allow_replacing(const char *path)
{
	note_path(path, ROLE_REPLACEABLE);
}

void file_allow_replacing_fd(int fd)
{
	note_fd(fd, ROLE_REPLACEABLE, NULL);
}

bool file_outputs_exist(void)
{
	pthread_mutex_lock(&uses.lock);
	bool exist = uses.outputs_exist;
	pthread_mutex_unlock(&uses.lock);
	return exist;
}

bool file_use_clashes(const struct file_use *use)
{
	pthread_mutex_lock(&uses.lock);
	bool found = use && clashes(use);
	pthread_mutex_unlock(&uses.lock);
	return found;
}

static struct error *explain_clash(const struct file_use *use)
{
	const char *other = use->input ? use->input : use->second_output;
	const char *role = use->input ? "an input" : "another output";
	struct error *err =
		strcmp(other, use->output) == 0
			? error_new(ERR_USAGE, "cannot write to %s: it is %s of this command",
				    use->output, role)
			: error_new(ERR_USAGE, "cannot write to %s: it is %s, %s of this command",
				    use->output, other, role);
	return error_hint(err, "Send the output to another file.");
}

struct error *file_check_uses(void)
{
	struct error *err = NULL;
	pthread_mutex_lock(&uses.lock);
	for (size_t i = 0; i < uses.clashed.len && !err; i++)
		if (clashes(uses.clashed.items[i]))
			err = explain_clash(uses.clashed.items[i]);
	pthread_mutex_unlock(&uses.lock);
	return err;
}
