// What the loader asks before it uses a build.
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "runtime.h"

EXPORT const char *const sources_digest = SOURCES_DIGEST;

EXPORT int cpu_has_avx2(void) {
#ifdef __x86_64__
  unsigned unused, features;
  bool has_f16c = __get_cpuid(1, &unused, &unused, &features, &unused) && features & bit_F16C;
  return has_f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
#else
  return 0;
#endif
}

EXPORT int cpu_has_avx512(void) {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#else
  return 0;
#endif
}
