// Prints the sum of the first `count` Fibonacci numbers. Control goes from C into Main, out to C
// in sum_over, back into Term, and out again in checkpoint.
.pinvoke print(value)
.pinvoke sum_over(callback, count)
.pinvoke checkpoint()

.method Fibonacci(n)
        ldarg n
        ldc.i8 2
        bge recurse
        ldarg n
        ret
recurse: ldarg n
        ldc.i8 1
        sub
        call Fibonacci
        ldarg n
        ldc.i8 2
        sub
        call Fibonacci
        add
        ret

.method Term(index)
        .locals (value)
        ldarg index
        call Fibonacci
        stloc value
        ldarg index
        ldc.i8 7
        bne.un done
        call checkpoint
        pop
done:   ldloc value
        ret

.method Main(count)
        ldftn Term
        ldarg count
        call sum_over
        call print
        pop
        ldc.i8 0
        ret
