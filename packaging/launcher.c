// The tarball's bin/jitglass. It is linked statically, and starts the real program through the
// tarball's own dynamic loader. The libraries' path is an argument of that loader, and not in the
// environment, so a program that jitglass starts knows nothing of it.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { EXIT_FAILED = 2, LOADER_WORDS = 4 };

static _Noreturn void fail(const char *what)
{
	fprintf(stderr,
		"jitglass: cannot start %s: %s\n"
		"  Keep the tarball's bin and libexec folders side by side; a link may be "
		"anywhere.\n",
		what, strerror(errno));
	exit(EXIT_FAILED);
}

// The folder above bin. Without /proc, the kernel still tells what path it was given.
static char *find_prefix(void)
{
	char *path = realpath("/proc/self/exe", NULL);
	if (!path)
		path = realpath((const char *)getauxval(AT_EXECFN), NULL);
	if (!path)
		fail("itself");
	for (int level = 0; level < 2 && *path; level++)
		*strrchr(path, '/') = '\0';
	return path;
}

static char *private_path(const char *prefix, const char *name)
{
	char *path;
	if (asprintf(&path, "%s/libexec/jitglass/%s", prefix, name) < 0)
		fail(name);
	return path;
}

int main(int argc, char **argv)
{
	char *prefix = find_prefix();
	char **words = calloc((size_t)argc + LOADER_WORDS + 1, sizeof(*words));
	if (!words)
		fail("the loader");
	// A process is named after the file that was executed, so the loader has our name.
	words[0] = private_path(prefix, "loader/jitglass");
	words[1] = "--library-path";
	// The loader expands this to the program's folder, even if that has a colon in its name.
	words[2] = "$ORIGIN";
	words[3] = private_path(prefix, "jitglass");
	for (int i = 1; i < argc; i++)
		words[LOADER_WORDS + i - 1] = argv[i];
	execv(words[0], words);
	fail(words[0]);
}
