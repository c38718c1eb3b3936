/* ---- Floating-point traps: fast code may raise extra flags, so it runs only while all are masked ---- */

static __inline__ int uir_v1_traps_masked(void) {
#ifdef __x86_64__
    unsigned sse_;
    unsigned short x87_;
    __asm__ __volatile__("stmxcsr %0\n\tfnstcw %1" : "=m"(sse_), "=m"(x87_));
    return (sse_ >> 7 & x87_ & 0x3f) == 0x3f;
#else
    unsigned long control_;
    __asm__ __volatile__("mrs %0, fpcr" : "=r"(control_));
    return !(control_ & 0x9f00);
#endif
}
