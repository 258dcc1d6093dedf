// Marks a function to be compiled for wider vectors too. The loader picks what the processor has.
#pragma once

#if defined(__x86_64__) && !defined(__clang__)
#define TWINLENS_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define TWINLENS_VECTORISED
#endif
