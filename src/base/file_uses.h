// This records which files the run reads and which it writes, so that no output destroys an input
// or another output. Whatever opens a file notes it here, and whatever writes one asks first. A
// file is known by its device and inode, so all its paths and links count as one; a file that does
// not exist yet is known by its folder and name. Any thread may call these.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct file_use;

// `name` is for messages.
void file_note_input(int fd, const char *name);
// For a file that is named but may never be opened, such as an argument of a started program.
void file_note_input_path(const char *path);
// Both give NULL for what any number of writers may share: a terminal, /dev/null.
struct file_use *file_note_output(int fd, const char *name);
struct file_use *file_note_output_path(const char *path);
// Asks about the file that an output's path names by now, which may have appeared since.
void file_renew_output(const struct file_use *use, const char *path);
// Lets an output replace this file even though it is read.
void file_allow_replacing(const char *path);
void file_allow_replacing_fd(int fd);

// Whether some output is a file that was there before, so that inputs are worth looking for.
bool file_outputs_exist(void);
// Whether this output is also an input or another output. `use` may be NULL.
bool file_use_clashes(const struct file_use *use);
// An ERR_USAGE for the first output that does.
struct error *file_check_uses(void);
