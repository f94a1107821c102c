import type { Logger } from '@starloom/diagnostics';
import type { ArrayOf, Csr, Matrix, Tensor, TypedArray, TypedArrayConstructor, Value } from '@starloom/memory';
import type { Codelet, In, Task } from '@starloom/scheduler';
import type {
  DataOptions,
  Handle,
  HandleOptions,
  MatrixInput,
  Move,
  PartitionOptions,
  Plain,
  Readable,
  RegisterOptions,
  RowSplit,
  TensorInput,
  Writable,
} from './data';
import type { Communicator } from './messages';

/** Counts for one rank. Messages and bytes are those of the user's data alone. */
export interface Stats {
  /** Kernels that have run here. */
  readonly tasks: number;
  /** Tasks, transfers and other calls that have not finished. */
  readonly pending: number;
  readonly handles: number;
  readonly heapBytes: number;
  readonly messagesSent: number;
  readonly messagesReceived: number;
  readonly bytesSent: number;
  readonly bytesReceived: number;
  /** What this rank has put on the wire to other processes, with what it has relayed and the runtime's own traffic. */
  readonly wireBytes: number;
  readonly wireMessages: number;
  /** Times that this rank needed another's data, and had it already. */
  readonly cacheHits: number;
  /** What it would have received but for those hits. */
  readonly bytesSaved: number;
  /** Copies that it dropped to stay within its budget. */
  readonly cacheEvictions: number;
  /** Those of `tasks` that have run on a GPU, and the command buffers in which they were dispatched. */
  readonly gpuTasks: number;
  readonly gpuBatches: number;
  /** Copies to the GPU, and back from it. */
  readonly uploads: number;
  readonly downloads: number;
  readonly bytesUploaded: number;
  readonly bytesDownloaded: number;
  /** Copies on the GPU that were dropped or written back to make room. */
  readonly gpuEvictions: number;
  /** In the copies that the GPU holds now. */
  readonly gpuBytes: number;
}

/** The argument of the `transfer` event. */
export interface TransferEvent {
  readonly direction: 'send' | 'receive';
  readonly peer: number;
  readonly byteLength: number;
  /** The handle's, if it was one. */
  readonly name: string | undefined;
  readonly tag: number | undefined;
}

/** The listeners that `on` takes, by event. */
export interface RuntimeEvents {
  /** A task has failed here. Hearing this does not count as seeing the error. */
  taskError: (error: Error) => void;
  /** Data has left this rank, or reached it. */
  transfer: (event: TransferEvent) => void;
  /** A worker thread died inside a kernel, and another has taken its place. */
  workerReplaced: (event: { readonly worker: number; readonly cause: unknown }) => void;
  /** The rank has ended. */
  close: () => void;
}

/**
 * One rank of a job. Every call takes its place in the graph at once; awaiting is needed only to see its outcome.
 * `Elsewhere` is what a task gives on the ranks that did not run it.
 */
export interface Runtime<Elsewhere = undefined> {
  readonly rank: number;
  readonly size: number;
  /** How many kernels run at once on this rank. */
  readonly workers: number;
  /** Whether this is a dry run, which has no values. */
  readonly dryRun: boolean;
  /** Writes to standard error, with the rank on each line. */
  readonly log: Logger;
  /** Explicit messages between all ranks. */
  readonly comm: Communicator;

  /** A handle of zeros, which kernels see as a typed array. */
  vector<C extends TypedArrayConstructor = Float64ArrayConstructor>(
    length: number,
    options?: DataOptions<C>,
  ): Handle<ArrayOf<C>>;
  /** A row-major matrix of zeros. */
  matrix<C extends TypedArrayConstructor = Float64ArrayConstructor>(
    rows: number,
    cols: number,
    options?: DataOptions<C, Matrix<ArrayOf<C>>>,
  ): Handle<Matrix<ArrayOf<C>>>;
  /** A row-major tensor of zeros. */
  tensor<C extends TypedArrayConstructor = Float64ArrayConstructor>(
    shape: readonly number[],
    options?: DataOptions<C, Tensor<ArrayOf<C>>>,
  ): Handle<Tensor<ArrayOf<C>>>;
  /** Leave `data` alone until `unregister` has ended, when it holds the final value. */
  register<T extends TypedArray>(data: T, options?: RegisterOptions<Plain<T>>): Handle<Plain<T>>;
  /** The same for a matrix. */
  register<T extends TypedArray>(
    data: MatrixInput<T>,
    options?: RegisterOptions<Matrix<Plain<T>>>,
  ): Handle<Matrix<Plain<T>>>;
  /** The same for a tensor. */
  register<T extends TypedArray>(
    data: TensorInput<T>,
    options?: RegisterOptions<Tensor<Plain<T>>>,
  ): Handle<Tensor<Plain<T>>>;
  /** The same for a CSR matrix. */
  register<T extends TypedArray>(data: Csr<T>, options?: RegisterOptions<Csr<Plain<T>>>): Handle<Csr<Plain<T>>>;
  /** Plain data of changing size: whatever `v8.serialize` takes. */
  value<T>(initial: T, options?: RegisterOptions<Value<T>>): Handle<Value<T>>;
  /** Has no data, and only orders tasks. */
  token(options?: HandleOptions): Handle<undefined>;
  /** Children, which stay coherent with the handle and with its other partitions. */
  partition<V>(handle: Handle<V>, split: RowSplit, options?: PartitionOptions): Handle<V>[];
  /** The same, as rows of tiles. */
  partition<V extends Matrix<TypedArray>>(
    handle: Handle<V>,
    split: { readonly tile: readonly [rows: number, cols: number] },
    options?: PartitionOptions,
  ): Handle<V>[][];
  /** Frees the handle and its children, after the tasks already submitted. */
  unregister(handle: Handle): Task;

  /** Adds a task. It takes a handle for each mode, and then the kernel's other arguments. */
  submit<A extends unknown[], R>(codelet: Codelet<A, R>, ...args: NoInfer<A>): Task<R | Elsewhere>;
  /** A task whose body is a closure, run on the rank's own thread. */
  acquire<V, R>(handle: Handle<V>, mode: 'r', body: (view: In<V>) => R): Task<Awaited<R> | Elsewhere>;
  /** The same, with a view that it may change. */
  acquire<V, R>(handle: Handle<V>, mode: 'w' | 'rw', body: (view: V) => R): Task<Awaited<R> | Elsewhere>;
  /** A compact copy, on every rank. */
  read<V>(handle: Handle<V>): Task<Readable<V>>;
  /** A compact copy, on that rank alone. */
  read<V>(handle: Handle<V>, options: { readonly rank?: number }): Task<Readable<V> | Elsewhere>;
  /** Replaces the value with the owner's `data`, copied at the call. Other ranks may pass null. */
  write<V>(handle: Handle<V>, data: NoInfer<Writable<V>> | null): Task;
  /** Discards the value. Reading before the next write is an error. */
  invalidate(handle: Handle): void;

  /** Sends a cached copy ahead of need. */
  prefetch(handle: Handle, rank: number | 'all'): Task;
  /** Moves the data and its ownership. */
  migrate(handle: Handle, rank: number): Task;
  /** Migrates few of the handles, so that the ranks' loads come out even: by `weights`, or else by measured time. */
  rebalance<H extends Handle>(
    handles: readonly H[],
    options?: { readonly weights?: ArrayLike<number> },
  ): Promise<Move<H>[]>;
  /** Makes a local handle owned, with no transfer: that rank's value stands. */
  setOwner(handle: Handle, rank: number, options?: Pick<HandleOptions, 'tag'>): void;
  /** Drops the cached copies of one handle, or of all. */
  flushCache(handle?: Handle): void;

  /** A runtime on the same workers, whose ranks and owners are those of `comm`. Every rank of that calls it. */
  within(comm: Communicator): Runtime<Elsewhere>;

  /** Ends when all that was submitted has finished on every rank. It fails with any error that nobody has seen. */
  wait(): Task;
  /** Ends when there is room for more tasks. */
  throttle(): Task;
  /** This rank's counts so far. */
  stats(): Stats;

  /** Adds a listener, which runs between the runtime's calls. */
  on<E extends keyof RuntimeEvents>(event: E, listener: RuntimeEvents[E]): this;
  /** Adds a listener for the next such event only. */
  once<E extends keyof RuntimeEvents>(event: E, listener: RuntimeEvents[E]): this;
  /** Removes a listener. */
  off<E extends keyof RuntimeEvents>(event: E, listener: RuntimeEvents[E]): this;
}

/** The single rank that `createRuntime` gives. */
export interface LocalRuntime extends Runtime<never>, AsyncDisposable {
  /** Finishes what was submitted, and ends the workers. It fails with any error that nobody has seen. */
  close(): Promise<void>;
}
