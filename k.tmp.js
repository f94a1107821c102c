const koffi = require('koffi');
const l = koffi.load(null);
const mem = new WebAssembly.Memory({ initial: 65536, maximum: 65536, shared: true }),
  buf = mem.buffer;
const mv = l.func('void memmove(uintptr_t,uintptr_t,size_t)');
const base = Number(koffi.address(new Uint8Array(buf, 0, 1)));
l.func('int madvise(uintptr_t,size_t,int)')(base, 2 ** 32, 14);
const K = new WebAssembly.Instance(new WebAssembly.Module(require('fs').readFileSync('dist/memory/kernels.wasm')), {
  env: { memory: mem },
}).exports;
function t(n, f, N) {
  let best = 1e9;
  for (let r = 0; r < 6; r++) {
    const s = performance.now();
    for (let i = 0; i < N; i++) f();
    best = Math.min(best, ((performance.now() - s) * 1e3) / N);
  }
  console.log(n, best.toFixed(1));
}
for (const n of [65536, 262144, 4194304]) {
  const S = n * 8 + 4160,
    src = 1 << 22,
    stage = src + S,
    dst = stage + S,
    tmp = dst + S,
    L = tmp + S,
    L1 = L + S,
    L2 = L1 + S,
    N = Math.ceil(2e7 / n);
  const o = new Int32Array(buf, L, n);
  for (let i = 0; i < n; i++) o[i] = i;
  for (let i = n - 1; i > 0; i--) {
    const j = (Math.random() * (i + 1)) | 0;
    [o[i], o[j]] = [o[j], o[i]];
  }
  new Float64Array(buf, src, n).fill(1);
  const g = (f, l, d, c) => K.combineRuns(f, l, 8, d, 0, 8, c, 8, 9, 0, 0);
  t(
    n + ' now',
    () => {
      mv(base + stage, base + src, n * 8);
      g(stage, L, dst, n);
    },
    N,
  );
  t('  gather only', () => g(stage, L, dst, n), N);
  for (const P of [2048, 4096, 16384, 32768]) {
    const a = new Int32Array(buf, L1, n),
      b = new Int32Array(buf, L2, n),
      next = Array.from({ length: n / P }, (_, i) => i * P);
    for (let k = 0; k < n; k++) {
      const p = (o[k] / P) | 0,
        at = next[p]++;
      a[at] = o[k] - p * P;
      b[k] = at;
    }
    const A = () => {
      for (let p = 0; p < n; p += P) {
        mv(base + stage, base + src + p * 8, P * 8);
        g(stage, L1 + 4 * p, tmp + 8 * p, P);
      }
    };
    t(
      '  two ' + P,
      () => {
        A();
        g(tmp, L2, dst, n);
      },
      N,
    );
    t('     A', A, N);
  }
}
