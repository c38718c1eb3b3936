/* Workers that are still spinning must be gone before dlclose unmaps their code, and so must the fork handler. */
#include "probe.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    for (int round = 0; round < 10; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        assert(library);
        ((const void *(*)(void))dlsym(library, "use_pool"))();
        assert(dlclose(library) == 0 && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
        wait_until_alone();
    }
    int status = -1;
    if (fork() == 0)
        _exit(0);
    assert(wait(&status) > 0 && status == 0);
}
