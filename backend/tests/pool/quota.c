/* Prints how many of 64 CPUs a membership file and a mock cgroup mount leave. */
#include <stdio.h>

int main(int argc, char **argv) { printf("%d", uir_v1_quota(64, argv[1], argv[2])); }
