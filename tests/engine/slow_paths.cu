// Each kernel takes an output, two inputs and a length.
#define PARAMETERS(T) T *out, const T *a, const T *b, int n
#define ELEMENTWISE(name, T, statement)                  \
  extern "C" __global__ void name(PARAMETERS(T)) {       \
    for (int i = threadIdx.x; i < n; i += blockDim.x) {  \
      T x = a[i], y = b[i];                              \
      statement;                                         \
    }                                                    \
  }

ELEMENTWISE(floats, float, out[i] = x / y + 1 / x + sqrtf(y) + rsqrtf(x) + __frsqrt_rn(y) + sinf(y))
ELEMENTWISE(doubles, double, out[i] = x / y + 1 / x + sqrt(y) + rsqrt(x) + exp(y))
ELEMENTWISE(integers, long long, out[i] = x / y + y % (x + 1))
ELEMENTWISE(known_index, float, out[(1ull << 40) * i / ((1ull << 40) + n)] = x / y)
ELEMENTWISE(known_divisor, float, out[i] = x * (1e-39f / n))

__device__ __noinline__ float scaled(float x, float y) { return x * rsqrtf(y); }
ELEMENTWISE(guarded_division, float, out[i] = y > 0 ? x / y : 0)
ELEMENTWISE(guarded_by_zero, float, out[i] = y != 0 ? x / y : 0)
ELEMENTWISE(guarded_call, float, out[i] = x > 0.5f ? scaled(x, y) : y)
ELEMENTWISE(skips_nan, float, if (isnan(x)) return; out[i] = y)
