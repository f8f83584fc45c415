// A program has one of these on each line, and // starts a comment:
//	.pinvoke NAME(PARAMETER, ...)	a function in C
//	.method NAME(PARAMETER, ...)	starts a method
//	.locals (NAME, ...)
//	[LABEL:] OPCODE [OPERAND]
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "miniil.h"

static const char separators[] = " \t\r\n(),";

struct parser {
	struct program *program;
	struct method *method; // the one being read
	uint32_t line;
	char *rest; // of the line
};

void fail(const struct program *program, uint32_t line, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fprintf(stderr, line ? "%s:%u: " : "%s: ", program->file, line);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(2);
}

struct method *find_method(struct program *program, const char *name)
{
	for (uint32_t i = 0; i < program->method_count; i++)
		if (strcmp(program->methods[i].name, name) == 0)
			return &program->methods[i];
	return NULL;
}

// Gives "" and false at the end of the line.
static bool read_word(struct parser *parser, char word[NAME_SIZE])
{
	parser->rest += strspn(parser->rest, separators);
	size_t length = strcspn(parser->rest, separators);
	if (length >= NAME_SIZE)
		fail(parser->program, parser->line, "a word is too long");
	memcpy(word, parser->rest, length);
	word[length] = '\0';
	parser->rest += length;
	return length > 0;
}

static void read_variables(struct parser *parser, uint32_t limit)
{
	struct method *method = parser->method;
	for (char name[NAME_SIZE]; read_word(parser, name);) {
		if (method->variable_count == limit)
			fail(parser->program, parser->line, "more than %u variables", limit);
		memcpy(method->variables[method->variable_count++], name, NAME_SIZE);
	}
}

static void read_method(struct parser *parser, bool is_native)
{
	struct program *program = parser->program;
	if (program->method_count == METHODS_MAX)
		fail(program, parser->line, "more than %d methods", METHODS_MAX);
	struct method *method = parser->method = &program->methods[program->method_count];
	if (!read_word(parser, method->name) || find_method(program, method->name))
		fail(program, parser->line, "a method needs a name of its own");
	program->method_count++;
	method->line = parser->line;
	method->is_native = is_native;
	read_variables(parser, PARAMETERS_MAX);
	method->parameter_count = method->variable_count;
}

static void read_instruction(struct parser *parser, char first[NAME_SIZE])
{
	struct method *method = parser->method;
	if (method->instruction_count == INSTRUCTIONS_MAX)
		fail(parser->program, parser->line, "more than %d instructions", INSTRUCTIONS_MAX);
	struct instruction *instruction = &method->instructions[method->instruction_count++];
	instruction->line = parser->line;
	size_t length = strlen(first);
	if (first[length - 1] == ':') {
		memcpy(instruction->label, first, length - 1);
		read_word(parser, first);
	}
	memcpy(instruction->opcode, first, NAME_SIZE);
	read_word(parser, instruction->operand);
	if (read_word(parser, first))
		fail(parser->program, parser->line, "unexpected '%s'", first);
}

void parse(struct program *program)
{
	FILE *file = fopen(program->file, "r");
	if (!file)
		fail(program, 0, "%m");
	struct parser parser = {.program = program};
	for (char text[1024], word[NAME_SIZE]; fgets(text, sizeof(text), file);) {
		char *comment = strstr(text, "//");
		if (comment)
			*comment = '\0';
		parser.rest = text;
		parser.line++;
		if (!read_word(&parser, word))
			continue;
		if (strcmp(word, ".method") == 0 || strcmp(word, ".pinvoke") == 0)
			read_method(&parser, strcmp(word, ".pinvoke") == 0);
		else if (!parser.method || parser.method->is_native)
			fail(program, parser.line, "'%s' is outside any .method", word);
		else if (strcmp(word, ".locals") == 0)
			read_variables(&parser, VARIABLES_MAX);
		else
			read_instruction(&parser, word);
	}
	fclose(file);
}
