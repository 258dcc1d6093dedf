// TWINLENS_VECTORISED compiles a function twice, with and without AVX2. The dynamic loader picks
// the version that the processor supports.
#pragma once

#if defined(__x86_64__) && !defined(__clang__)
#define TWINLENS_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define TWINLENS_VECTORISED
#endif
