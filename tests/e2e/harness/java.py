"""The JDKs, the Java fixtures, and what the JDK's own tools say of a JVM that a test started."""
import re
import shutil
import subprocess
import zipfile
from collections import defaultdict
from pathlib import Path

from . import CACHE, FIXTURES, Process, built, jitglass_json, missing, run

SOURCES = FIXTURES / "java"
VERSIONS = (11, 17, 21, 25)
NEWEST = VERSIONS[-1]
JAVA_KINDS = ("jit", "interpreted", "wrapper")
# A small JVM, whose cores are small too, and which leaves no file of counters behind.
SMALL = ("-Xmx64m", "-XX:+PerfDisableSharedMem", "-XX:ReservedCodeCacheSize=32m",
         "-XX:CompressedClassSpaceSize=32m")
# Each compilation is waited for, so the shop's methods have their last tier when it is ready.
SHOP = ("-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,shop.Gate::pass",
        "-XX:CompileCommand=dontinline,shop.Cart::lambda*",
        "-XX:CompileCommand=exclude,shop.Shop::main")


def home(version):
    for folder in (CACHE / f"openjdk{version}" / "lib" / "jvm",
                   Path(f"/usr/lib/jvm/java-{version}-openjdk-amd64")):
        if (folder / "bin" / "javac").exists():
            return folder
    return missing(f"Java {version}")


def tool(version, name):
    return home(version) / "bin" / name


def classes(*sources):
    """The folder with the fixtures' class files, and their sources beside them."""
    sources = sources or sorted(SOURCES.rglob("*.java"))

    def build(folder):
        for source in sources:
            inner = source.relative_to(SOURCES) if source.is_relative_to(SOURCES) else source.name
            (folder / inner).parent.mkdir(exist_ok=True)
            shutil.copy(source, folder / inner)
        run(tool(VERSIONS[0], "javac"), "-g", "-encoding", "UTF-8", "-d", folder, *sources)
    return built("java", sources, build)


def command(version, main, *arguments, flags=()):
    collector = () if any(re.fullmatch(r"-XX:\+Use\w+GC", flag) for flag in flags) else (
        "-XX:+UseG1GC",)
    return [tool(version, "java"), *SMALL, *collector, *flags, "-cp", classes(), main, *arguments]


def host_command(library):
    """The words that start a JVM which runs a native fixture through `library`."""
    return [tool(NEWEST, "java"), *SMALL, "-XX:+UseG1GC", "--enable-native-access=ALL-UNNAMED",
            f"-Dlibrary={library}", "-cp", classes(FIXTURES / "stack" / "Host.java"), "Host"]


class Jvm(Process):
    def __init__(self, version, main, *arguments, flags=(), **options):
        self.version = version
        super().__init__(*command(version, main, *arguments, flags=flags), ready="READY", **options)

    def close(self):
        super().close()
        Path(f"/tmp/.java_pid{self.pid}").unlink(missing_ok=True)  # its socket, if a tool attached

    def ask(self, name, *arguments):
        return run(tool(self.version, name), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
                   "-J-Xshare:auto", *arguments, env={"LC_ALL": "C.UTF-8"}).stdout

    def codelist(self):
        """(start, size, level, is in use, class and method) of each nmethod."""
        rows = re.findall(r"^\d+ (\d) (\d) (\S+?)\(.*\[0x\w+, (0x\w+) - (0x\w+)\]$",
                          self.ask("jcmd", self.pid, "Compiler.codelist"), re.M)
        return {(int(start, 16), int(end, 16) - int(start, 16), int(level), state == "0", name)
                for level, state, name, start, end in rows}

    def printed_places(self):
        """By address, the line and the inlined methods that CompileCommand=print has given."""
        places = {}
        for block in re.split(r"\n(?=  0x)", "\n".join(self.lines)):
            calls = re.findall(r"; - (\S+)::(\S+)@\S+(?: \(line (\d+)\))?", block)
            if calls:
                places[int(block.split(":")[0], 16)] = (
                    next(int(line) for _, _, line in calls if line),  # a generated method has none
                    [f"{owner}.{name}" for owner, name, _ in calls[:-1]])
        return places

    def jstack(self):
        """Each thread's name, id and frames by its tid, and the names in each deadlock."""
        threads, _, deadlocks = self.ask("jstack", self.pid).partition("Found one Java-level")
        found = {}
        for block in threads.split("\n\n"):
            head = re.match(r'"(.*)" #(\d+) .*nid=(\w+)', block)
            if head:
                frames = re.findall(r"^\tat (\S+)\(.*?(?::(\d+))?\)$", block, re.M)
                found[int(head[3], 0)] = (head[1], int(head[2]),
                                          [(name, int(line or 0)) for name, line in frames])
        return found, {frozenset(re.findall(r'^"(.*)":$', text, re.M))
                       for text in deadlocks.split("Found one Java-level") if text}


def shop(version, *scenes, flags=(), **options):
    return Jvm(version, "shop.Shop", *scenes, flags=(*SHOP, *flags), **options)


def java_frames(thread):
    """As jstack has them: without parameters, and with 0 for no line."""
    return [(frame["name"].partition("(")[0], frame["line"] or 0)
            for frame in thread["frames"] if frame["kind"] in JAVA_KINDS]


def javac_at_work(folder, version, flags=()):
    """A JVM that compiles a package of the JDK's own source for as long as it lives."""
    with zipfile.ZipFile(home(version) / "lib" / "src.zip") as archive:
        names = [name for name in archive.namelist()
                 if re.fullmatch(r"java\.base/java/util/(regex|stream)/[A-Z]\w*\.java", name)]
        archive.extractall(folder, names)
    return Jvm(version, "Compile", "--patch-module", f"java.base={folder / 'java.base'}",
               "-nowarn", "-Xlint:none", "-d", folder / "out", *(folder / name for name in names),
               flags=("-Xmx256m", "-XX:ReservedCodeCacheSize=128m", *flags),
               stderr=subprocess.DEVNULL)


def stop_javac(jvm, count):
    """The stack of the thread that compiles, at so many moments."""
    tid = next(thread["tid"] for thread in jitglass_json("stack", jvm.pid)["threads"]
               if thread["managed_name"] == "compiling")
    return [jitglass_json("stack", jvm.pid, "--thread", tid)["threads"][0] for _ in range(count)]


def calls_by_line(version, class_names):
    """What javap says: the names that are invoked, by class, method and line."""
    text = run(tool(version, "javap"), "-J-XX:TieredStopAtLevel=1", "-p", "-c", "-l", "-cp",
               classes(), *class_names, status=None).stdout
    calls = defaultdict(set)
    for body in re.split(r"^}$", text, flags=re.M):
        owner = re.search(r"^\w.*?(?:class|interface) ([\w.$]+)|^(?:class|interface) ([\w.$]+)",
                          body, re.M)
        for member in re.split(r"\n(?=  \S)", body)[1:] if owner else ():
            class_name = owner[1] or owner[2]
            name = re.match(r".*?([\w.$]+)\(|", member)[1] or "<clinit>"
            starts = sorted((int(at), int(line))
                            for line, at in re.findall(r"line (\d+): (\d+)", member))
            for at, opcode, comment in re.findall(r"(\d+): (invoke\w+) .*// \w+ (.*)", member):
                line = max((each for each in starts if each[0] <= int(at)), default=(0, 0))[1]
                callee = re.search(r'([\w$<>]+)"?:\(', comment)[1]
                calls[f"{class_name}.{'<init>' if name == class_name else name}", line].add(callee)
    return calls


def wrong_calls(version, stacks):
    """Neighbouring Java frames, of which the class file has no such call at the caller's line."""
    def is_generated(frame):  # and so without a class file
        return re.search(r"/0x|\$Holder\.|\$Proxy|MethodHandle\.|Generated\w*Accessor",
                         frame["name"])

    pairs = set()
    for thread in stacks:
        # Where the JVM itself calls Java, as to load a class, its own frames stand between.
        frames = [frame for frame in thread["frames"] if frame["kind"] != "stub"]
        for callee, caller in zip(frames, frames[1:]):
            if {callee["kind"], caller["kind"]} <= set(JAVA_KINDS) and not (
                    is_generated(callee) or is_generated(caller)):
                pairs.add(tuple(java_frames({"frames": [callee, caller]})))
    calls = calls_by_line(version, {caller[0].rpartition(".")[0] for _, caller in pairs})
    return len(pairs), sorted((callee, caller) for callee, caller in pairs
                              if callee[0].rpartition(".")[2] not in calls[caller])


def is_whole(thread):
    outermost = [name for name, _ in java_frames(thread)][-6:]
    return thread["complete"] and "Compile.compileForever" in outermost
