// The program of docs/tutorial.md. It adds up a cart over and over, until it is ended.
using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop
{
    static class Cart
    {
        static long Hundred = 100;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static long Total(int[] prices)
        {
            long total = 0;
            foreach (int price in prices)
                total += price * 119L / Hundred;
            return total;
        }
    }

    static class Program
    {
        delegate int Adder(int a, int b);

        static Adder add;
        static DynamicMethod broken;

        // With one argument loaded instead of two, the IL is invalid.
        static DynamicMethod Generate(string name, int loads)
        {
            var method = new DynamicMethod(name, typeof(int), new[] { typeof(int), typeof(int) });
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldarg_0);
            if (loads == 2)
                il.Emit(OpCodes.Ldarg_1);
            il.Emit(OpCodes.Add);
            il.Emit(OpCodes.Ret);
            return method;
        }

        static void Checkout()
        {
            var prices = new int[1000000];
            for (int i = 0; i < prices.Length; i++)
                prices[i] = add(i, 100);
            while (true)
                Cart.Total(prices);
        }

        static void Main()
        {
            add = (Adder)Generate("Add", loads: 2).CreateDelegate(typeof(Adder));
            try
            {
                broken = Generate("Broken", loads: 1);
                broken.Invoke(null, new object[] { 1, 2 });
            }
            catch (Exception)
            {
                // The runtime has refused the method. `jitglass verify` says why.
            }
            new Thread(Checkout) { Name = "checkout" }.Start();
            Thread.Sleep(Timeout.Infinite);
        }
    }
}
