#include <stdio.h>

int main(void)
{
	puts("jitglass " JITGLASS_VERSION);
	return 0;
}
