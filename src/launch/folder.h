// A private temporary folder that goes away however jitglass ends, SIGKILL included.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct private_folder {
	char *path; // absolute; NULL until it is made
	pid_t janitor;
	int lifeline; // the janitor removes the folder once this is closed
};

struct error *private_folder_init(struct private_folder *folder);
// Returns when the folder is gone. Accepts one that is zero.
void private_folder_deinit(struct private_folder *folder);
