export type Unit = 'seconds' | 'gflops' | 'bytes' | 'share' | 'factor';

export interface Rival {
  readonly name: string;
  readonly measure: () => number;
  /** How many times as good Starloom must be, if there is a target. */
  readonly target?: number;
  /** Or else how much longer it may take. */
  readonly allowance?: number;
}

export interface Row {
  readonly name: string;
  readonly unit: Unit;
  readonly measure: () => number;
  readonly rivals?: readonly Rival[];
  /** The most that the figure may be. */
  readonly limit?: number;
  /** How often the contenders take turns. The best of each counts. */
  readonly rounds?: number;
}

/** A virtual machine's cores share a cache at one moment and not at the next, which short runs feel threefold. */
export const SHORT_ROUNDS = 5;
export const TWO_RANKS = ['-n', 2, '--workers', 1];
export const STARPU_MPI = { STARPU_NCPU: 1, STARPU_WORKERS_NOBIND: 1, STARPU_MPI_DRIVER_CALL_FREQUENCY: 1 };

export function sizeName(bytes: number): string {
  return bytes < 2 ** 10 ? `${bytes} B` : bytes < 2 ** 20 ? `${bytes / 2 ** 10} KiB` : `${bytes / 2 ** 20} MiB`;
}

export function medianOfFive(measure: () => number): number {
  return Array.from({ length: 5 }, measure).sort((a, b) => a - b)[2];
}

export function once(measure: () => number): () => number {
  let figure: number | undefined;
  return () => (figure ??= measure());
}
