#include <sys/wait.h>

#include "base/clock.h"
#include "launch/compiler.h"
#include "runtime/dotnet/launch_freed.h"
#include "select/declared.h"
#include "support/unit.h"

static void assert_logged(const char *logged, const char *expected, const char *expected_tier)
{
	struct method_name name = {0};
	struct method method = {0};
	struct strbuf formatted = {0};
	const struct tier *tier = NULL;
	assert_int_equal(dotnet_parse_logged_name(logged, &name, &method, &tier), expected != NULL);
	if (expected) {
		method_name_format(&name, &formatted);
		assert_string_equal(formatted.data, expected);
		assert_string_equal(tier->name, expected_tier);
	}
	strbuf_deinit(&formatted);
	method_name_deinit(&name);
}

TEST(logged_names_are_formatted_as_in_csharp)
{
	assert_logged("int32 [Anonymously Hosted DynamicMethods Assembly] "
		      "dynamicClass::Add(int32,int32)[Optimized]",
		      "DynamicClass.Add(int, int)", "full");
	assert_logged("void [Regex] dynamicClass::Scan(System.Runner /* MT: 0x7fd912142f48 */,"
		      "System.ReadOnlySpan`1 /* MT: 0x7fd9115fe0f0 */<char>)[Optimized]",
		      "DynamicClass.Scan(System.Runner, System.ReadOnlySpan<char>)", "full");
	assert_logged("instance class [A]B[] [Shop] Shop.Cart+<>c::<Sum>b__0(class [Shop]Shop.Cart/"
		      "Line&,native int*,float64[],int32_t)[QuickJitted]",
		      "Shop.Cart.<>c.<Sum>b__0(ref Shop.Cart.Line, IntPtr*, double[], int32_t)",
		      "tier0");
	assert_logged("void [A] dynamicClass::odd (name)::here()[Optimized]",
		      "DynamicClass.odd (name)::here()", "full");
	assert_logged("void [A] B::C()[PreJIT]", "B.C()", "precompiled");
	assert_logged("stub<1> AllocateTemporaryEntryPoints<PRECODE_STUB>", NULL, NULL);
}

static void assert_word(const char *text, const char *bare, const char *arguments, unsigned count)
{
	struct declared_word word;
	declared_word_init(&word, text, false);
	assert_string_equal(word.bare, bare);
	assert_string_equal(word.type_arguments, arguments);
	assert_int_equal(word.argument_count, count);
	declared_word_deinit(&word);
}

TEST(type_arguments_are_taken_out_of_a_word)
{
	assert_word("Calc.Add(List<int>)", "Calc.Add(List<int>)", "", 0);
	assert_word("Cache<Pair<int, long>>.Get<byte[]>", "Cache.Get", "Pair<int,long>,byte[]", 2);
	assert_word("Calc.<Later>d__3.MoveNext", "Calc.<Later>d__3.MoveNext", "", 0);
}

static struct error *run_a_noisy_tool(const struct compile_session *session,
				      struct launch_setup *setup, struct word_list *command)
{
	(void)session, (void)setup;
	word_list_take(command, xstrdup("sh"));
	word_list_take(command, xstrdup("-c"));
	word_list_take(command, xstrdup("while echo busy; do :; done"));
	return NULL;
}

TEST(a_compiler_that_never_answers_is_ended)
{
	const struct runtime_launch_ops launch = {.prepare_compiler = run_a_noisy_tool};
	const struct runtime_ops noisy = {.title = "Noisy", .launch = &launch};
	struct diagnostics diagnostics = {0};
	struct compiler_options options = {&noisy, 50 * NS_PER_MS, &diagnostics};
	struct assembly_file assembly = {.path = "/nowhere/Empty.dll"};
	struct compile_requests requests = {0};
	struct compiler *compiler = NULL;
	assert_error(compiler_start(&assembly, &options, &requests, &compiler), ERR_TIMEOUT);
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); // no child is left
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(logged_names_are_formatted_as_in_csharp),
		cmocka_unit_test(type_arguments_are_taken_out_of_a_word),
		cmocka_unit_test(a_compiler_that_never_answers_is_ended),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
