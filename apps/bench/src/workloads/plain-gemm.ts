// node plain-gemm.js TILE: GFLOP/s of C -= A · Bᵀ in plain JavaScript, on one core, two rows by two columns at a time.
import { bestOf, check, secondsOf } from './model.js';

function gemm(a: Float64Array, b: Float64Array, c: Float64Array, n: number): void {
  for (let i = 0; i < n * n; i += 2 * n) {
    for (let j = 0; j < n; j += 2) {
      let s00 = 0,
        s01 = 0,
        s10 = 0,
        s11 = 0;
      for (let k = 0, row = j * n; k < n; k++) {
        const a0 = a[i + k],
          a1 = a[i + n + k],
          b0 = b[row + k],
          b1 = b[row + n + k];
        s00 += a0 * b0;
        s01 += a0 * b1;
        s10 += a1 * b0;
        s11 += a1 * b1;
      }
      c[i + j] -= s00;
      c[i + j + 1] -= s01;
      c[i + n + j] -= s10;
      c[i + n + j + 1] -= s11;
    }
  }
}

const n = Number(process.argv[2]);
const calls = Math.ceil(3e8 / n ** 3);
// With whole numbers, V8 would compile integer arithmetic, which is a quarter as fast.
const [a, b] = [0.5, 0.25].map((value) => new Float64Array(n * n).fill(value));
const seconds = await bestOf(async () => {
  const c = new Float64Array(n * n);
  const elapsed = await secondsOf(() => {
    for (let call = 0; call < calls; call++) gemm(a, b, c, n);
  });
  check(
    c.every((value) => value === (-n * calls) / 8),
    'gemm',
  );
  return elapsed;
});
console.log((2 * n ** 3 * calls) / seconds / 1e9);
