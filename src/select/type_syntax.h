// C#'s short forms of types, written out as metadata has them and as names are formatted:
// `(int a, long? b)` is `System.ValueTuple<int,System.Nullable<long>>`.
#pragma once

#include "base/strbuf.h"

// `T?` is a Nullable<T> only if T is a value type, which a name does not always tell.
enum question_marks {
	MARKS_KEPT,
	MARKS_OF_VALUES,     // where it is not told, T is taken for a value type
	MARKS_OF_REFERENCES, // and here for a reference type
};

// Appends a list of types or parameters, without names and without spaces after its commas.
// Returns how many there are. What is no C# is copied.
unsigned type_syntax_expand(const char *list, size_t len, enum question_marks marks,
			    struct strbuf *out);
