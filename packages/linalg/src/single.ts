import { UsageError, type In, type Matrix } from '@starloom/runtime';
import type { KernelsOptions } from './cholesky';
import { kernelsFor, tileKernels } from './kernels/choice';

/** C += A · B on views in single precision, for use inside a kernel. */
export function addProduct(
  a: In<Matrix<Float32Array>>,
  b: In<Matrix<Float32Array>>,
  c: Matrix<Float32Array>,
  options: KernelsOptions = {},
): void {
  const { kernels } = options;
  if ([a, b, c].some((matrix) => matrix?.data?.[Symbol.toStringTag] !== 'Float32Array'))
    throw new UsageError('addProduct takes three matrices of Float32Array.');
  if (a.rows !== c.rows || a.cols !== b.rows || b.cols !== c.cols)
    throw new UsageError(
      `A ${a.rows} × ${a.cols} matrix times a ${b.rows} × ${b.cols} one cannot be added to a ${c.rows} × ${c.cols} one.`,
    );
  if (![a, b, c].every(({ data, rows, cols, stride }) => stride >= cols && data.length >= (rows - 1) * stride + cols))
    throw new UsageError('A matrix given to addProduct has no stride, or less data than its shape and stride need.');
  if (c.rows * c.cols * a.cols > 0) tileKernels(kernelsFor(kernels)).multiplySingle(a, b, c);
}
