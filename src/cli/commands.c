#include "cli/command.h"

extern const struct command addr_command;
extern const struct command debug_command;
extern const struct command diff_command;
extern const struct command disasm_command;
extern const struct command export_command;
extern const struct command il_command;
extern const struct command lint_command;
extern const struct command methods_command;
extern const struct command pins_command;
extern const struct command profile_command;
extern const struct command ps_command;
extern const struct command report_command;
extern const struct command snapshot_command;
extern const struct command stack_command;
extern const struct command translate_command;
extern const struct command verify_command;

const struct command *const command_list[] = {
	// clang-format off
	&ps_command,
	&methods_command,
	&disasm_command,
	&addr_command,
	&il_command,
	&stack_command,
	&debug_command,
	&pins_command,
	&verify_command,
	&lint_command,
	&translate_command,
	&snapshot_command,
	&profile_command,
	&diff_command,
	&report_command,
	&export_command,
	NULL,
	// clang-format on
};

const struct command no_command = {.name = "COMMAND", .arguments = "..."};
