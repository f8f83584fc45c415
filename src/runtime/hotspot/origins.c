// Finds where a class came from: its module or jar, and its source file. Only its Class object, in
// the heap, knows the first.
#include <unistd.h>

#include "base/text.h"
#include "runtime/hotspot/heap.h"

enum { BUILD_DEPTH_MAX = 4 }; // as of build/classes/java/main

// The path in the URL of its code source, or NULL.
static const char *find_location(struct jvm *jvm, uint64_t mirror)
{
	uint64_t domain = object_reference(jvm, mirror, "protection_domain");
	if (!domain)
		domain = object_reference(jvm, mirror, "protectionDomain");
	uint64_t url =
		object_reference(jvm, object_reference(jvm, domain, "codesource"), "location");
	const char *escaped = object_text(jvm, object_reference(jvm, url, "path"));
	if (!escaped)
		return NULL;
	struct strbuf path = {0};
	for (const char *at = escaped; *at; at++) {
		int high = *at == '%' ? text_hex_digit(at[1]) : -1;
		int low = high < 0 ? -1 : text_hex_digit(at[2]);
		strbuf_add_char(&path, (char)(low < 0 ? *at : high << 4 | low));
		at += low < 0 ? 0 : 2;
	}
	// A folder ends in a slash, and a jar within a jar in "!/".
	while (path.len && strchr("/!", path.data[path.len - 1]))
		strbuf_truncate(&path, path.len - 1);
	return jvm_keep(jvm, &path);
}

static bool exists(struct jvm *jvm, const char *path)
{
	int fd = -1;
	error_destroy(target_open_file(jvm->target, path, &fd));
	return fd >= 0 && close(fd) == 0;
}

// Where Maven or Gradle has the sources of the project that built a jar or a folder of classes, or
// "" if it is in no project.
static const char *find_project_sources(struct jvm *jvm, const char *location)
{
	static const char *const markers[] = {"pom.xml", "build.gradle", "build.gradle.kts"};
	struct bytemap_entry *known =
		bytemap_insert(&jvm->projects, location, strlen(location), NULL);
	if (known->value.text)
		return known->value.text;
	struct strbuf path = {0};
	strbuf_add(&path, location);
	bool is_found = false;
	for (int depth = 0;
	     depth < BUILD_DEPTH_MAX && !is_found && strrchr(strbuf_text(&path), '/'); depth++) {
		size_t folder = (size_t)(strrchr(path.data, '/') - path.data);
		for (size_t i = 0; i < ARRAY_LEN(markers) && !is_found; i++) {
			strbuf_truncate(&path, folder);
			strbuf_printf(&path, "/%s", markers[i]);
			is_found = exists(jvm, path.data);
		}
		strbuf_truncate(&path, folder);
	}
	strbuf_add(&path, "/src/main/java");
	strbuf_truncate(&path, is_found ? path.len : 0);
	return known->value.text = jvm_keep(jvm, &path);
}

// NULL unless the file is there.
static const char *source_in(struct jvm *jvm, const char *folder, const char *relative)
{
	struct strbuf path = {0};
	strbuf_printf(&path, "%s/%s", folder, relative);
	if (*folder && !strstr(folder, ".jar") && exists(jvm, path.data))
		return jvm_keep(jvm, &path);
	strbuf_deinit(&path);
	return NULL;
}

// A class file names its source without a folder, so this is "shop/Cart.java". The path is whole
// where the source lies beside the class file or in its project, or `java` was given the source.
static const char *find_source(struct jvm *jvm, const struct java_class *class,
			       const char *location)
{
	uint64_t pool = jvm_u64(jvm, class->address, class_pool);
	const char *file = pool_text(jvm, pool,
				     jvm_has(jvm, pool_source_file)
					     ? jvm_u16(jvm, pool, pool_source_file)
					     : jvm_u16(jvm, class->address, class_source_file));
	if (!file || (location && strcmp(path_basename(location), file) == 0))
		return file ? location : NULL;
	struct strbuf path = {0};
	const char *last_dot = strrchr(class->name, '.');
	for (const char *at = class->name; last_dot && at <= last_dot; at++)
		strbuf_add_bytes(&path, *at == '.' ? "/" : at, 1);
	// A class must not lead to a file outside of its package's folder.
	strbuf_add(&path, path_basename(file));
	const char *relative = jvm_keep(jvm, &path);
	const char *whole = location ? source_in(jvm, location, relative) : NULL;
	if (location && !whole)
		whole = source_in(jvm, find_project_sources(jvm, location), relative);
	return whole ? whole : relative;
}

void java_class_find_origin(struct jvm *jvm, struct java_class *class)
{
	if (class->has_origin)
		return;
	uint64_t mirror = class_mirror(jvm, class->address);
	uint64_t module = object_reference(jvm, mirror, "module");
	uint64_t data = jvm_u64(jvm, class->address, class_loader_data);
	bool is_hidden = strstr(class->name, "/0x");
	bool is_boot = !jvm_u64(jvm, data, loader_object);
	const char *name = object_text(jvm, object_reference(jvm, module, "name"));
	bool is_framework = jvm_module_is_framework(name);
	const char *location = is_boot ? NULL : find_location(jvm, mirror);
	// Otherwise a collector was moving its objects, and the next look may do better.
	class->has_origin = object_is(jvm, module, "java.lang.Module");
	class->module = name		    ? name
			: location	    ? path_basename(location)
			: class->has_origin ? "unnamed module"
					    : NULL;
	class->file.path = find_source(jvm, class, is_framework ? NULL : location);
	class->is_generated = is_hidden || (class->has_origin && !is_boot && !location);
	class->is_permanent =
		class->has_origin && !is_hidden &&
		(is_boot || object_is(jvm, object_in_handle(jvm, data + jvm->at.loader_object),
				      "jdk.internal.loader.BuiltinClassLoader"));
}
