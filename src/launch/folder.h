// A private temporary folder that goes away however jitglass ends, SIGKILL included.
#pragma once

#include "launch/survivor.h"

struct private_folder {
	char *path; // absolute; NULL until it is made
	struct survivor janitor;
};

struct error *private_folder_init(struct private_folder *folder);
// Returns when the folder is gone. Accepts one that is zero.
void private_folder_deinit(struct private_folder *folder);
