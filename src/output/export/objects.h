// The objects of the GDB JIT interface, byte for byte, each in a file of its own.
#pragma once

#include "program/program.h"

// Makes `folder` if need be, and writes object-000001.o and so on, numbered as lint numbers them.
struct error *objects_write(struct program *program, const char *folder, size_t *written);
