
/* The user's own options again. */
#ifdef __clang__
#pragma float_control(pop)
#elif defined UIR_V1_OWN_OPTIONS
#pragma GCC pop_options
#endif
#pragma GCC diagnostic pop
