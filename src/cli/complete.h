// Answers the scripts in packaging/completions, from the commands' descriptions.
#pragma once

#include "output/out.h"

// `words` are those after "jitglass", up to the one under the cursor, which may be empty.
// The first line says what that word is:
//   words    one of the lines that follow, each a word, a tab and its meaning
//   file     a file
//   folder   a folder
//   process  a process id
//   target   a process id or a file
//   program  part of the command line after `--`
void complete_print(struct out *out, char **words);
