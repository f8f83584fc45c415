// Has the runtime compile methods of an assembly without calling them. The build embeds this
// program in jitglass; it keeps to the class library that every runtime has.
//
//   Compile.exe FOLDER... REQUESTS ASSEMBLY INITIALIZERS
//
// The folders hold the runtime's libraries. ASSEMBLY is an inert copy, and INITIALIZERS one that has
// the code of its static constructors, which may be the same file. Each line of REQUESTS has three
// parts: 0 or 1 for one of those two, a MethodDef token in hex, and the type arguments of the
// method's type and of the method, as C# writes them.
//
// The replies are lines that start with "@jitglass ": "loaded MVID"; for each method "done",
// "doubtful REASON" or "failed REASON"; and "ready", after which the process waits to be read and
// ended. After "needs FILE" it waits for one byte, and then looks for a copy beside ASSEMBLY.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;

static class Compile
{
    const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic
        | BindingFlags.Static | BindingFlags.Instance | BindingFlags.DeclaredOnly;

    static TextWriter replies;
    static Stream answers;

    static void Reply(string text) =>
        replies.WriteLine("\n@jitglass " + text.Replace('\r', ' ').Replace('\n', ' ').Trim());

    static string Explain(Exception failure)
    {
        var missing = failure as FileNotFoundException;
        if (missing?.FileName != null)
            return "it needs " + missing.FileName.Split(',')[0] + ", which is not beside the file";
        if (failure is DllNotFoundException)
            return "it makes a P/Invoke without a GC transition, for which the JIT would load and "
                + "run a native library that is not the system's";
        if (failure is TypeInitializationException && failure.InnerException != null)
            return failure.Message + " " + Explain(failure.InnerException);
        return failure.Message;
    }

    static Assembly FindReference(List<string> folders, string copies, string name)
    {
        string stem = new AssemblyName(name).Name;
        if (stem.Contains("/"))
            return null;
        foreach (string folder in new List<string>(folders) { copies })
            foreach (string file in new[] { stem + ".dll", stem + ".exe" })
            {
                if (folder == copies)
                {
                    Reply("needs " + file);
                    answers.ReadByte();
                }
                if (File.Exists(Path.Combine(folder, file)))
                    return Assembly.LoadFrom(Path.Combine(folder, file));
            }
        return null;
    }

    static Assembly Load(string path)
    {
        Assembly core = typeof(object).Assembly;
        bool isCore = Path.GetFileName(path) == Path.GetFileName(core.Location);
        return isCore ? core : Assembly.LoadFrom(path);
    }

    static MethodBase Instantiate(MethodBase method, Type[] arguments)
    {
        Type owner = method.DeclaringType;
        var all = new List<Type>(arguments);
        int forOwner = owner == null ? 0 : owner.GetGenericArguments().Length;
        if (forOwner > 0)
        {
            owner = owner.MakeGenericType(all.GetRange(0, forOwner).ToArray());
            int token = method.MetadataToken;
            method = (MethodBase)Array.Find(owner.GetMembers(Declared),
                                            member => member.MetadataToken == token);
        }
        all.RemoveRange(0, forOwner);
        return all.Count > 0 ? ((MethodInfo)method).MakeGenericMethod(all.ToArray()) : method;
    }

    static void Prepare(Module[] modules, string request)
    {
        string[] parts = request.Split(new[] { ' ' }, 3);
        Module module = modules[int.Parse(parts[0])];
        MethodBase method = module.ResolveMethod(Convert.ToInt32(parts[1], 16));
        Type[] arguments = new TypeNames(module.Assembly, parts[2]).ReadList();
        method = Instantiate(method, arguments);
        // One runtime compiles on the first call and ignores the second. The other needs the
        // first before it prepares a virtual method.
        method.MethodHandle.GetFunctionPointer();
        RuntimeHelpers.PrepareMethod(method.MethodHandle,
                                     Array.ConvertAll(arguments, type => type.TypeHandle));
    }

    static int Main(string[] args)
    {
        int count = args.Length - 3;
        List<string> folders = new List<string>(args).GetRange(0, count);
        string[] requests = File.ReadAllLines(args[count]);
        string file = args[count + 1], initializers = args[count + 2];
        replies = new StreamWriter(Console.OpenStandardOutput()) { AutoFlush = true };
        answers = Console.OpenStandardInput();
        AppDomain.CurrentDomain.AssemblyResolve +=
            (_, wanted) => FindReference(folders, Path.GetDirectoryName(file), wanted.Name);
        var modules = new Module[2];
        try
        {
            modules[0] = modules[1] = Load(file).ManifestModule;
            // Unlike LoadFrom, this loads a second assembly of one name.
            if (initializers != file)
                modules[1] = Assembly.LoadFile(initializers).ManifestModule;
        }
        catch (Exception failure)
        {
            Console.Error.WriteLine(Explain(failure));
            return 1;
        }
        // A runtime may have put a library of its own in the file's place.
        Reply("loaded " + BitConverter.ToString(modules[0].ModuleVersionId.ToByteArray()));
        foreach (string request in requests)
        {
            try
            {
                Prepare(modules, request);
                Reply("done");
            }
            catch (TypeInitializationException failure)
            {
                // One of the runtime's own libraries; Mono mostly runs it after compiling.
                Reply("doubtful " + Explain(failure));
            }
            catch (Exception failure)
            {
                Reply("failed " + Explain(failure));
            }
        }
        Reply("ready");
        Thread.Sleep(Timeout.Infinite);
        return 0;
    }
}

// Reads types as C# writes them, but for tuples: "int, List<Shop.Order>[], long?".
class TypeNames
{
    static readonly Dictionary<string, Type> Keywords = new Dictionary<string, Type> {
        { "bool", typeof(bool) }, { "char", typeof(char) }, { "sbyte", typeof(sbyte) },
        { "byte", typeof(byte) }, { "short", typeof(short) }, { "ushort", typeof(ushort) },
        { "int", typeof(int) }, { "uint", typeof(uint) }, { "long", typeof(long) },
        { "ulong", typeof(ulong) }, { "nint", typeof(IntPtr) }, { "nuint", typeof(UIntPtr) },
        { "float", typeof(float) }, { "double", typeof(double) }, { "decimal", typeof(decimal) },
        { "string", typeof(string) }, { "object", typeof(object) },
        // What the runtimes call the reference types that share one body.
        { "System.__Canon", typeof(object) }, { "T_REF", typeof(object) },
    };

    readonly Assembly home;
    readonly string text;
    int position;

    public TypeNames(Assembly home, string text)
    {
        this.home = home;
        this.text = text.Replace(" ", "");
    }

    bool Take(string wanted)
    {
        bool found = string.CompareOrdinal(text, position, wanted, 0, wanted.Length) == 0;
        position += found ? wanted.Length : 0;
        return found;
    }

    public Type[] ReadList()
    {
        var types = new List<Type>();
        while (position < text.Length && (types.Count == 0 || Take(",")))
            types.Add(ReadType());
        return types.ToArray();
    }

    Type ReadType()
    {
        // Each level of a nested name has its own arguments: Dictionary<int, long>.Enumerator
        string name = "";
        var arguments = new List<Type>();
        do
        {
            int start = position;
            while (position < text.Length && "<>,[?*".IndexOf(text[position]) < 0)
                position++;
            name += (name == "" ? "" : ".") + text.Substring(start, position - start);
            if (!Take("<"))
                break;
            Type[] own = ReadList();
            Take(">");
            name += "`" + own.Length;
            arguments.AddRange(own);
        } while (Take("."));
        Type type;
        if (!Keywords.TryGetValue(name, out type))
            type = Find(name);
        return ReadSuffixes(arguments.Count > 0 ? type.MakeGenericType(arguments.ToArray()) : type);
    }

    Type ReadSuffixes(Type type)
    {
        if (Take("?"))
            return ReadSuffixes(type.IsValueType ? typeof(Nullable<>).MakeGenericType(type) : type);
        if (Take("*"))
            return ReadSuffixes(type.MakePointerType());
        var ranks = new Stack<int>(); // the outermost array's comes first
        while (Take("["))
        {
            int rank = 1;
            while (Take(","))
                rank++;
            Take("]");
            ranks.Push(rank);
        }
        foreach (int rank in ranks)
            type = rank == 1 ? type.MakeArrayType() : type.MakeArrayType(rank);
        return ranks.Count > 0 ? ReadSuffixes(type) : type;
    }

    static Type[] LoadableTypes(Func<Assembly> load)
    {
        try
        {
            return load().GetTypes();
        }
        catch (ReflectionTypeLoadException some)
        {
            return Array.FindAll(some.Types, type => type != null);
        }
        catch (IOException)
        {
            return Type.EmptyTypes;
        }
    }

    // By any dotted tail: in the assembly itself, then in the core library, then in its references.
    Type Find(string name)
    {
        var places = new List<Func<Assembly>> { () => home, () => typeof(object).Assembly };
        foreach (AssemblyName reference in home.GetReferencedAssemblies())
            places.Add(() => Assembly.Load(reference));
        foreach (Func<Assembly> place in places)
            foreach (Type type in LoadableTypes(place))
                if ((type.IsVisible || type.Assembly == home)
                    && ("." + type.FullName.Replace('+', '.')).EndsWith("." + name, StringComparison.Ordinal))
                    return type;
        throw new TypeLoadException("there is no type " + name);
    }
}
