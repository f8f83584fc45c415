// An assembly's file: its headers, metadata, names, IL and embedded PDB, and the checker over them.
#include "cil/pdb.h"
#include "select/il_select.h"
#include "verify/verify.h"

struct tools {
	struct checker *checker;
	struct il_text text;
	struct pdb *pdb;
	struct il_lines lines;
};

static bool is_yield(void *arg, const struct cil_method *method)
{
	(void)arg;
	return method->name[0] == 'Y';
}

static bool map_nothing(void *arg, const char *path, struct bytes *ret)
{
	(void)arg;
	(void)path;
	(void)ret;
	return false;
}

static void examine(void *arg, struct il_found *found)
{
	struct tools *tools = arg;
	il_found_name(found);
	if (tools->pdb)
		pdb_read_lines(tools->pdb, found->row, &tools->lines);
	if (!found->code)
		return;
	il_text_of_code(found->code, &tools->text);
	checker_run(tools->checker, found->code,
		    &(struct check_options){.is_yield = is_yield, .with_stacks = true});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cil_context *context = cil_context_create(NULL);
	struct cil_image image;
	struct metadata md;
	struct error *err = cil_image_open((struct bytes){data, size}, IMAGE_FLAT, &image, &md);
	if (!err) {
		struct cil_module *module = cil_context_add_image(context, &image, &md, NULL);
		struct tools tools = {.checker = checker_create()};
		err = pdb_find(&module->image, NULL, map_nothing, NULL, &tools.pdb);
		struct il_selector *all = il_selector_create(NULL, 0, false, examine, &tools);
		il_select_in_module(all, module);
		il_selector_destroy(all);
		checker_destroy(tools.checker);
		il_text_deinit(&tools.text);
		pdb_destroy(tools.pdb);
		vec_deinit(&tools.lines);
	}
	error_destroy(err);
	cil_context_destroy(context);
	return 0;
}
