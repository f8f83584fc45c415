// A struct out is a buffered destination for results. Write errors are sticky, and reported when it
// is closed. Every file that a command makes is written through one, which refuses to write to an
// input of the run or to another of its outputs (base/file_uses.h). Text from a target reaches a
// terminal only through out_text() and out_printf(), which escape it.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/file_uses.h"
#include "base/strbuf.h"

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_DIM,
	STYLE_NAME,
	STYLE_LABEL,
	STYLE_MNEMONIC,
	STYLE_BRANCH,
	STYLE_COMMENT,
	STYLE_SOURCE,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_ERROR,
};

struct out {
	struct strbuf buffer, scratch;
	struct strbuf *captured; // takes the bytes in place of `fd`; may be NULL
	int fd;
	int failure; // the first errno; a long loop may stop early once it is set
	bool colour;
	uint64_t written;	    // bytes that have left the buffer
	uint64_t size_before;	    // of the file behind a stream
	struct file_use *use;	    // may be NULL
	void (*before_write)(void); // may be NULL
	size_t column;		    // of the current line, in characters
	char *path;		    // NULL for a descriptor that we did not open
	char *temporary_path;	    // NULL for a stream
	bool temporary_exists;	    // under that name; until then the file has none
};

void out_init(struct out *out, int fd);
// Collects the text in `into`, with a terminal's codes for its styles and with its links. All of it
// is there after out_flush() or out_abandon().
void out_init_captured(struct out *out, struct strbuf *into);
// Whether `path` means standard output, as NULL and "-" do.
bool out_is_standard(const char *path);
// A regular file is written under a temporary name, and takes its own only in out_close(), so that
// a failure leaves the old file and no half of a new one.
struct error *out_open(struct out *out, const char *path);
// Does all of out_close() that can run out of room, so that several files can appear together.
struct error *out_complete(struct out *out);
struct error *out_close(struct out *out);
// Closes it after success; after `failure`, abandons it and returns that.
struct error *out_finish(struct out *out, struct error *failure);
// Drops a file that is not wanted after all; a stream is flushed.
void out_abandon(struct out *out);
// Drops a file, and goes on with standard output. What the file had is copied there; false if that
// was lost.
bool out_divert(struct out *out);
void out_flush(struct out *out);
// Writes past the buffer, which must be empty.
void out_send(struct out *out, const void *data, size_t len);

// Bytes as they are: for binary formats, and for text that is already escaped for its format.
void out_write(struct out *out, const void *data, size_t len);
void out_raw(struct out *out, const char *text);

// Within one line: control characters, newlines too, and invalid UTF-8 are shown as escapes.
void out_text(struct out *out, enum style style, const char *text);
// Quicker, for printable ASCII that we made ourselves.
void out_own_text(struct out *out, enum style style, const char *text, size_t len);
void out_printf(struct out *out, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
// out_printf(), then the end of the line.
void out_line(struct out *out, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
void out_newline(struct out *out);
// Says that the next text stands for the code at `address`. Only captured text keeps this, as
// ESC ] HEX BEL.
void out_link(struct out *out, uint64_t address);
// Spaces up to `column`, or one space if the line is there already.
void out_pad_to(struct out *out, size_t column);
// ASCII `text`, placed so that it ends at `column`.
void out_right(struct out *out, size_t column, enum style style, const char *text);
void out_decimal(struct out *out, size_t end_column, enum style style, int64_t value);
void out_address(struct out *out, enum style style, uint64_t address);
// The number of columns that out_text() takes for `text`.
size_t out_width(const char *text);
