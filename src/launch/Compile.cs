// Has the runtime compile methods of an assembly without calling them. The build embeds this
// program in jitglass; it keeps to the class library that every runtime has.
//
//   Compile.exe FOLDER... ASSEMBLY      the folders are searched for what the assembly refers to
//
// Each line of input is a MethodDef token in hex, a space, and the type arguments of the method's
// type and of the method, as C# writes them. The replies are lines that start with
// "@jitglass ": "loaded MVID"; for each method "done", "doubtful REASON" or "failed REASON"; and
// "ready", after which the process waits to be read and ended.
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

    static void Reply(string text) =>
        replies.WriteLine("\n@jitglass " + text.Replace('\r', ' ').Replace('\n', ' ').Trim());

    static string Explain(Exception failure)
    {
        var missing = failure as FileNotFoundException;
        if (missing?.FileName != null)
            return "it needs " + missing.FileName.Split(',')[0] + ", which is not beside the file";
        if (failure is TypeInitializationException && failure.InnerException != null)
            return failure.Message + " " + Explain(failure.InnerException);
        return failure.Message;
    }

    static Assembly FindReference(string[] folders, string name)
    {
        foreach (string folder in folders)
            foreach (string extension in new[] { ".dll", ".exe" })
            {
                string path = Path.Combine(folder, new AssemblyName(name).Name + extension);
                if (File.Exists(path))
                    return Assembly.LoadFrom(path);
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

    static void Prepare(Module module, string request)
    {
        int space = request.IndexOf(' ');
        MethodBase method = module.ResolveMethod(Convert.ToInt32(request.Substring(0, space), 16));
        Type[] arguments = new TypeNames(module.Assembly, request.Substring(space + 1)).ReadList();
        method = Instantiate(method, arguments);
        // One runtime compiles on the first call and ignores the second. The other needs the
        // first before it prepares a virtual method.
        method.MethodHandle.GetFunctionPointer();
        RuntimeHelpers.PrepareMethod(method.MethodHandle,
                                     Array.ConvertAll(arguments, type => type.TypeHandle));
    }

    static int Main(string[] args)
    {
        string[] requests = Console.In.ReadToEnd().Split(new[] { '\n' },
                                                         StringSplitOptions.RemoveEmptyEntries);
        replies = new StreamWriter(Console.OpenStandardOutput()) { AutoFlush = true };
        string[] folders = new List<string>(args).GetRange(0, args.Length - 1).ToArray();
        AppDomain.CurrentDomain.AssemblyResolve += (_, wanted) => FindReference(folders, wanted.Name);
        Module module;
        try
        {
            module = Load(args[args.Length - 1]).ManifestModule;
        }
        catch (Exception failure)
        {
            Console.Error.WriteLine(Explain(failure));
            return 1;
        }
        // A runtime may have put a library of its own in the file's place.
        Reply("loaded " + BitConverter.ToString(module.ModuleVersionId.ToByteArray()));
        foreach (string request in requests)
        {
            try
            {
                Prepare(module, request);
                Reply("done");
            }
            catch (TypeInitializationException failure)
            {
                // A runtime that runs the static constructor mostly does so after compiling.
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

// Reads types as C# writes them: "int, List<Shop.Order>[], long?".
class TypeNames
{
    static readonly Dictionary<string, Type> Keywords = new Dictionary<string, Type> {
        { "bool", typeof(bool) }, { "char", typeof(char) }, { "sbyte", typeof(sbyte) },
        { "byte", typeof(byte) }, { "short", typeof(short) }, { "ushort", typeof(ushort) },
        { "int", typeof(int) }, { "uint", typeof(uint) }, { "long", typeof(long) },
        { "ulong", typeof(ulong) }, { "nint", typeof(IntPtr) }, { "nuint", typeof(UIntPtr) },
        { "float", typeof(float) }, { "double", typeof(double) }, { "decimal", typeof(decimal) },
        { "string", typeof(string) }, { "object", typeof(object) },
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
        int start = position;
        while (position < text.Length && "<>,[?".IndexOf(text[position]) < 0)
            position++;
        string name = text.Substring(start, position - start);
        Type type;
        if (Take("<"))
        {
            Type[] arguments = ReadList();
            Take(">");
            type = Find(name + "`" + arguments.Length).MakeGenericType(arguments);
        }
        else if (!Keywords.TryGetValue(name, out type))
        {
            type = Find(name);
        }
        if (Take("?") && type.IsValueType)
            type = typeof(Nullable<>).MakeGenericType(type);
        while (Take("[]"))
            type = type.MakeArrayType();
        return type;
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
