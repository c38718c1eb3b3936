/* The user's own functions and variables may have the names of libc's. */
static int getenv, syscall, sysconf, read, open, close, sched_yield, clock_gettime, environ, errno;

static void mark(int r, void *marks) { ((char *)marks)[r] = 1; }

int main(void) {
    char marks[2] = {0, 0};
    uir_parallel_for(2, mark, marks);
    int *volatile kept[] = {&getenv,      &syscall,       &sysconf, &read,  &open,  &close,
                            &sched_yield, &clock_gettime, &environ, &errno};
    return *kept[0] || !marks[0] || !marks[1] || uir_v1_get_settings()->threads != 3;
}
