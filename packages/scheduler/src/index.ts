export {
  accessFor,
  codelet,
  codeletModules,
  defineCodelet,
  isCodelet,
  modeFor,
  type Definition,
  type Variant,
} from './codelets/codelet';
export { findExported, type ModuleLoader } from './codelets/exports';
export type {
  Arguments,
  CheckModes,
  Codelet,
  CodeletOptions,
  In,
  Kernel,
  Mode,
  Operand,
  ReadonlyCsr,
  ReadonlyMatrix,
  ReadonlyTensor,
  ReadonlyTypedArray,
  TaskOptions,
} from './codelets/types';
export {
  DeviceCounts,
  SCHEDULER,
  type Device,
  type DeviceCall,
  type DeviceVersion,
  type DeviceWork,
} from './devices/device';
export type { DevicePort } from './devices/port';
export { serveAsWorker, type WorkerSetup } from './execution/worker-loop';
export { Scheduler } from './scheduler';
export { Limit, type Crew } from './shared/arena';
export { Access } from './shared/record';
export { packArguments } from './submission/arguments';
export type { Datum, PerThread, Subject } from './submission/data-table';
export { Failure, type FailureLedger } from './submission/failures';
export type { Link } from './submission/rank-engine';
export { SignalWatch } from './submission/signal-watch';
export type { Action, Operation, Task, TaskNode } from './submission/task';
