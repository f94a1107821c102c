import { Wildcard } from '@starloom/comm';

/** As a source or a tag: any. It is not -1, which a slip such as `rank - 1` would give. */
export const ANY: number = Wildcard.Any;

export type { PlacedHandle, RankSelector } from '@starloom/coherence';
export type { Received } from '@starloom/comm';
export {
  DeadlockError,
  RankError,
  StarloomError,
  TaskError,
  UsageError,
  type ErrorCode,
  type LogLevel,
  type Logger,
} from '@starloom/diagnostics';
export {
  WasmKernels,
  type Csr,
  type Matrix,
  type Reduction,
  type Tensor,
  type TypedArray,
  type TypedArrayConstructor,
  type Value,
} from '@starloom/memory';
export {
  codelet,
  type Codelet,
  type CodeletOptions,
  type In,
  type Mode,
  type Operand,
  type ReadonlyCsr,
  type ReadonlyMatrix,
  type ReadonlyTensor,
  type ReadonlyTypedArray,
  type Task,
  type TaskOptions,
} from '@starloom/scheduler';
export type {
  DataOptions,
  Handle,
  HandleOptions,
  MatrixInput,
  Move,
  PartitionOptions,
  Reducer,
  RegisterOptions,
  RowSplit,
  TensorInput,
} from './api/data';
export type {
  AllToAllOptions,
  ArrayOperation,
  Communicator,
  Dense,
  Grid,
  Incoming,
  Operation,
  Outgoing,
  PartOptions,
  ReceiveOptions,
  ScalarOperation,
  SendOptions,
  Transfer,
} from './api/messages';
export type { LocalRuntime, Runtime, RuntimeEvents, Stats, TransferEvent } from './api/runtime';
export { createRuntime, type RuntimeOptions } from './create-runtime';
export type {
  ForestGraph,
  ForestMethod,
  ForestOptions,
  GridHaloOptions,
  Halo,
  HaloOptions,
  NodeOptions,
  StarForest,
} from './api/forests';
export { halo, starForest } from './forests';
export { launch, type LaunchOptions } from './launching/launch';
export type { Prediction } from './dry/dry-rank';
export type { WatchOptions } from './observing/options';
export { reportFromTrace } from './observing/saved-trace';
