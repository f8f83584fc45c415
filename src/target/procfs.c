#include "target/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_MAX = 256 << 20, CHUNK = 4096 };

int procfs_read(int folder, struct strbuf *out, const char *format, ...)
{
	char path[64];
	va_list args;
	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	strbuf_truncate(out, 0);
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno;
	char chunk[CHUNK];
	ssize_t got;
	while ((got = read(fd, chunk, sizeof(chunk))) > 0 && out->len < FILE_MAX)
		strbuf_add_bytes(out, chunk, (size_t)got);
	int failure = got < 0 ? errno : 0;
	close(fd);
	return failure;
}

const char *procfs_field(const char *status, const char *name)
{
	size_t len = strlen(name);
	for (const char *line = status; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, name, len) == 0 && line[len] == ':')
			return line + len + 1 + (line[len + 1] == '\t');
	}
	return "";
}

long procfs_number(const char *status, const char *name)
{
	return strtol(procfs_field(status, name), NULL, 10);
}

uint64_t procfs_mask(const char *status, const char *name)
{
	return strtoull(procfs_field(status, name), NULL, 16);
}

long procfs_last_number(const char *status, const char *name)
{
	const char *field = procfs_field(status, name);
	const char *digits = field + strcspn(field, "\n");
	while (digits > field && isdigit((unsigned char)digits[-1]))
		digits--;
	return strtol(digits, NULL, 10);
}

void procfs_list_threads(int folder, struct tid_list *out)
{
	out->len = 0;
	int fd = openat(folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *tasks = fd < 0 ? NULL : fdopendir(fd);
	if (!tasks)
		return;
	for (struct dirent *entry; (entry = readdir(tasks));)
		if (isdigit((unsigned char)entry->d_name[0]))
			vec_push(out, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(tasks);
}

// The kernel wants the real, effective and saved ids all to be ours.
static bool ids_are(const char *status, const char *name, unsigned long ours, unsigned long *other)
{
	char *rest = (char *)procfs_field(status, name);
	for (int i = 0; i < 3; i++)
		if ((*other = strtoul(rest, &rest, 10)) != ours)
			return false;
	return true;
}

static long yama_scope(void)
{
	struct strbuf text = {0};
	procfs_read(AT_FDCWD, &text, "/proc/sys/kernel/yama/ptrace_scope");
	long scope = strtol(strbuf_text(&text), NULL, 10);
	strbuf_deinit(&text);
	return scope;
}

// The kernel gives the files of a process that is not dumpable to root.
static bool is_undumpable(int folder)
{
	struct stat status;
	return fstatat(folder, "mem", &status, 0) == 0 && status.st_uid != geteuid();
}

static struct error *denial_cause(int folder, const char *theirs, const char *ours)
{
	const char *as_root = geteuid() == 0 ? "Give jitglass CAP_SYS_PTRACE; in Docker, start the "
					       "container with --cap-add SYS_PTRACE."
					     : "Run jitglass with sudo.";
	bool capable = procfs_mask(ours, "CapEff") >> CAP_SYS_PTRACE & 1;
	long scope = yama_scope();
	unsigned long id;
	if (scope == 3)
		return error_hint(error_new(ERR_DENIED, "kernel.yama.ptrace_scope is 3"),
				  "Only a reboot undoes that; give jitglass a core instead.");
	if (!capable && !ids_are(theirs, "Uid", getuid(), &id))
		return error_hint(error_new(ERR_DENIED, "it belongs to another user (uid %lu)", id),
				  "%s Running it as that user works too.", as_root);
	if (!capable && !ids_are(theirs, "Gid", getgid(), &id))
		return error_hint(error_new(ERR_DENIED, "it runs in another group (gid %lu)", id),
				  "%s", as_root);
	if (!capable && (procfs_mask(theirs, "CapPrm") & ~procfs_mask(ours, "CapPrm")))
		return error_hint(error_new(ERR_DENIED, "it has capabilities that jitglass lacks"),
				  "%s", as_root);
	if (!capable && is_undumpable(folder))
		return error_hint(error_new(ERR_DENIED, "it is not dumpable: it changed its user, "
							"or turned PR_SET_DUMPABLE off"),
				  "%s", as_root);
	if (!capable && scope > 0)
		return error_hint(error_new(ERR_DENIED, "kernel.yama.ptrace_scope is %ld", scope),
				  "%s%s", as_root,
				  scope == 1 ? " Or let it start the program: -- PROGRAM." : "");
	if (procfs_number(ours, "Seccomp") != 0)
		return error_hint(error_new(ERR_DENIED, "the system refused, and jitglass runs "
							"under a seccomp filter"),
				  "Allow ptrace and process_vm_readv, or run it from the host.");
	return error_hint(error_new(ERR_DENIED, "the system refused, though user and capabilities "
						"allow it"),
			  "Look for an SELinux or AppArmor denial in the audit log.");
}

struct error *procfs_explain_denial(int folder, pid_t pid, const char *action)
{
	struct strbuf theirs = {0}, ours = {0};
	procfs_read(folder, &theirs, "status");
	procfs_read(AT_FDCWD, &ours, "/proc/self/status");
	struct error *err = denial_cause(folder, strbuf_text(&theirs), strbuf_text(&ours));
	strbuf_deinit(&theirs);
	strbuf_deinit(&ours);
	return error_wrap(err, "cannot %s process %d", action, pid);
}
