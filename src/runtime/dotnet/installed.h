// The .NET runtimes that are installed on this machine.
#pragma once

#include <stdbool.h>

#include "base/word_list.h"

struct dotnet_installation {
	char *root;    // holds the `dotnet` program
	char *version; // "10.0.0"
	struct word_list
		frameworks; // the folders of that version's libraries, the runtime's own first
};

// Looks in DOTNET_ROOT, in PATH and in the usual places, and takes the first that has a version
// from `major` to `newest`: `major` itself if it is there, else the latest. A file that is part of
// an installation (`path` may be NULL) gets that one.
bool dotnet_installation_find(unsigned major, unsigned newest, const char *path,
			      struct dotnet_installation *ret);
void dotnet_installation_deinit(struct dotnet_installation *installation);
