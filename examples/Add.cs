// Makes a DynamicMethod and prints the native pointer to it. With --wait it then stays until its
// input ends, so that jitglass can look at it from outside.
using System;
using System.Reflection.Emit;
using System.Runtime.InteropServices;

static class Program
{
    delegate int AddDelegate(int a, int b);

    static AddDelegate add;

    static void Main(string[] args)
    {
        var method = new DynamicMethod("Add", typeof(int), new[] { typeof(int), typeof(int) });
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
        add = (AddDelegate)method.CreateDelegate(typeof(AddDelegate));

        long pointer = (long)Marshal.GetFunctionPointerForDelegate(add);
        Console.WriteLine("1 + 2 = {0}, through the pointer 0x{1:x}", add(1, 2), pointer);
        if (Array.IndexOf(args, "--wait") >= 0)
            Console.ReadLine();
    }
}
