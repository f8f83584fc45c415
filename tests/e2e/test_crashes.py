"""Why a program crashed: the exception in flight, FailFast and stack overflows."""
import json
import re
import signal
import unittest

from harness import jitglass, jitglass_json, line_of, run, scratch
from harness.hangs import CRASHES, ENV, RUNTIMES, Scenes, on_each_runtime
from harness.report import unpacked
from harness.stacks import dumping_into, names, settle

DECLINED = "card 4000-1234 was declined"


def places(exception):
    """The fixture's own frames."""
    return [(frame["name"].split("(")[0], frame["line"]) for frame in exception["frames"]
            if frame["name"].startswith("Crashes.")]


def at(method, text):
    return f"Crashes.{method}", line_of(CRASHES, f"// {text}")


def tree(exception):
    inner = [exception["inner"], *exception["further_inner"]] if exception["inner"] else []
    return [exception["type"].removeprefix("System."), *map(tree, inner)]


PAYMENT = ["PaymentException", ["InvalidOperationException"]]


@on_each_runtime
class Crashes:
    def launch(self, how, *options):
        return jitglass("stack", *options, "--", *self.runtime.command(CRASHES, how), env=ENV)

    def crash(self, how):
        result = json.loads(self.launch(how, "--json").stdout)
        self.assertEqual(result["threads"][0]["tid"], result["crash"]["tid"])
        return result["crash"], result["threads"][0]

    def core_of(self, how):
        folder = scratch(self)
        run(*self.runtime.command(CRASHES, how), status=None, env=ENV, **dumping_into(folder))
        return next(folder.iterdir())

    def assert_payment(self, exception):
        self.assertEqual(tree(exception), PAYMENT)
        self.assertEqual(exception["message"], "cannot pay\nfor thé order")
        self.assertEqual(places(exception)[0], at("Pay", "wraps"))
        self.assertEqual(exception["inner"]["message"], DECLINED)
        self.assertEqual(places(exception["inner"]),
                         [at("Charge", "declines"), at("Pay", "charges")])

    def test_the_lines_are_those_of_the_runtimes_own_report(self):
        done = self.launch("async", "--json")
        exception = json.loads(done.stdout)["threads"][0]["exception"]
        reported = [int(line) for line in re.findall(r"Crashes\.cs:(?:line )?(\d+)", done.stderr)]
        self.assertEqual([line for _, line in places(exception)], reported[:3])
        self.assertEqual(reported[1], line_of(CRASHES, "// after the await"))

    def test_on_another_thread(self):
        crash, thread = self.crash("thread")
        self.assertEqual((crash["cause"], thread["managed_name"]), ("exception", "payer"))
        self.assert_payment(thread["exception"])

    def test_thrown_again_in_the_pool(self):
        crash, thread = self.crash("pool")
        self.assertEqual((crash["cause"], thread["role"]), ("exception", "pool-worker"))
        self.assert_payment(thread["exception"])

    def test_all_that_an_aggregate_gathers(self):
        exception = self.crash("aggregate")[1]["exception"]
        self.assertEqual(tree(exception),
                         ["AggregateException", PAYMENT, ["NullReferenceException"],
                          ["AggregateException", ["FormatException"], ["TimeoutException"]]])
        self.assert_payment(exception["inner"])

    def test_a_null_reference_in_words(self):
        line = line_of(CRASHES, "// dereferences")
        self.assertRegex(self.launch("null").stdout,
                         r'\nCrash: \d+ "\w+" did not handle an exception.\n'
                         r"  System.NullReferenceException: Object reference not set .*\n"
                         rf"    #0  Crashes.Length\(int\[\]\) +Crashes.cs:{line}\n")

    def test_a_native_fault_is_not_laid_at_an_earlier_exception(self):
        crash, thread = self.crash("native")
        self.assertEqual((crash["cause"], crash["signal"], thread["exception"]),
                         ("signal", signal.SIGSEGV, None))

    def test_an_unhandled_exception_from_a_core(self):
        # Mono exits without a signal, unless a handler of the event aborts.
        result = jitglass_json("stack", self.core_of("abort" if self.runtime.is_mono else "nested"))
        self.assertEqual(result["crash"]["cause"], "exception")
        self.assert_payment(result["threads"][0]["exception"])

    def test_fail_fast_from_a_core(self):
        result = jitglass_json("stack", self.core_of("failfast"))
        thread = result["threads"][0]
        self.assertEqual((result["crash"]["cause"], thread["fatal_message"]),
                         ("fail-fast", "the books do not balance"))
        self.assert_payment(thread["exception"])

    def test_a_stack_overflow_shows_its_cycle_once(self):
        findings, stack = self.launch("overflow", "--managed").stdout.split("\n\n")[:2]
        self.assertIn("overflowed its stack", findings)
        for method in ("Even", "Odd", "Third"):
            self.assertRegex(findings, rf"\n +\d{{4,}} in Crashes.{method}\(int\) at "
                                       rf"Crashes.cs:{at('', method.lower())[1]}")
        self.assertRegex(stack, r"the last 3 frames, \d{4,} more times\n(.*\n){0,2}.*Crashes.Main")
        self.assertLess(stack.count("\n"), 12)

    def test_handlers_that_are_running(self):
        with Scenes(self.runtime, "flight", source=CRASHES) as target:
            target.send("", until="OK")
            settle(target.pid)
            result = jitglass_json("stack", target.pid)
        thrown = {thread["managed_name"]: thread["exception"] for thread in result["threads"]}
        self.assertIsNone(result["crash"])
        self.assertEqual((thrown["done"], thrown["retry"]), (None, None))
        self.assert_payment(thrown["catch"])
        for name in ("finally", "filter", "outer", "twice"):
            self.assertEqual(thrown[name]["message"], f"card {name} was declined")


class Limits(unittest.TestCase):
    command = RUNTIMES[2].command

    def test_an_exception_of_the_framework_is_shown_at_its_caller(self):
        done = jitglass("stack", "--managed", "--", *self.command(CRASHES, "library"), env=ENV)
        self.assertRegex(done.stdout, r"did not handle an exception.\n.*NotFoundException.*\n"
                                      rf"    #0  Crashes.Main.*:{line_of(CRASHES, '// reads')}\n\n")

    def test_a_crash_in_a_handler_is_not_laid_at_its_exception(self):
        for runtime in (RUNTIMES[2], RUNTIMES[3]):
            result = jitglass_json("stack", "--", *runtime.command(CRASHES, "handler"), env=ENV)
            self.assertEqual((result["crash"]["cause"], tree(result["threads"][0]["exception"])),
                             ("signal", PAYMENT))

    def test_a_recursion_without_a_cycle(self):
        done = jitglass("stack", "--managed", "--", *self.command(CRASHES, "wander"), env=ENV)
        self.assertRegex(done.stdout, r"more frames of this recursion:\n"
                                      r"( +\d{4,} in Crashes.Wander.*\n){2}.*Crashes.Main")

    def test_too_many_inner_exceptions(self):
        result = jitglass_json("stack", "--", *self.command(CRASHES, "deep"), env=ENV)
        exception, levels = result["threads"][0]["exception"], []
        while exception:
            levels.append((exception["message"], exception["complete"]))
            exception = exception["inner"]
        self.assertEqual(levels, [(f"level {99 - i}", i < 32) for i in range(33)])

    def test_messages_are_passed_on_only_with_data(self):
        folder = scratch(self)
        run(*self.command(CRASHES, "failfast"), status=None, env=ENV, **dumping_into(folder))
        core = next(folder.iterdir())
        live = jitglass_json("stack", core)["threads"][0]
        for command in ("snapshot", "report"):
            jitglass(command, core, "-o", folder / command)
            self.assertNotIn(b"4000-1234", unpacked(folder / command))
        thread = jitglass_json("stack", folder / "snapshot")["threads"][0]
        self.assertEqual(thread["exception"]["inner"]["frames"],
                         live["exception"]["inner"]["frames"])
        self.assertEqual({thread["fatal_message"], thread["exception"]["inner"]["message"]},
                         {"(string withheld)"})
        jitglass("snapshot", "--with-data", core, "-o", folder / "whole")
        thread = jitglass_json("stack", folder / "whole")["threads"][0]
        self.assertEqual((thread["exception"], names(thread)), (live["exception"], names(live)))
        jitglass("report", folder / "whole", "-o", folder / "page")
        self.assertNotIn(b"4000-1234", unpacked(folder / "page"))
        jitglass("report", folder / "whole", "--with-data", "-o", folder / "page")
        self.assertIn(b"4000-1234", unpacked(folder / "page"))
