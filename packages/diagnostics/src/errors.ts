/** An error's `code`: one for each class. */
export type ErrorCode = 'STARLOOM_USAGE' | 'STARLOOM_TASK' | 'STARLOOM_RANK' | 'STARLOOM_DEADLOCK';

/** The base of all of Starloom's errors. */
export abstract class StarloomError extends Error {
  abstract readonly code: ErrorCode;
}

/** A call was wrong, or ranks disagree. The message says how to fix it. */
export class UsageError extends StarloomError {
  readonly code = 'STARLOOM_USAGE';
}

/** A kernel failed. `cause` is the kernel's own error. */
export class TaskError extends StarloomError {
  readonly code = 'STARLOOM_TASK';
  /** Where the kernel ran. */
  declare readonly rank: number;
  declare readonly codelet: string;
}

/** A rank has gone before its work was done. */
export class RankError extends StarloomError {
  readonly code = 'STARLOOM_RANK';
  declare readonly rank: number;
  /** Set if the rank chose to exit. */
  declare readonly exitCode?: number;
}

/** Nobody can go on. The message lists what each rank waits for. */
export class DeadlockError extends StarloomError {
  readonly code = 'STARLOOM_DEADLOCK';
}

export const ERROR_CLASSES = { UsageError, TaskError, RankError, DeadlockError };

// On the prototype, so that the name is already there when V8 writes the first line of the stack.
for (const [name, errorClass] of Object.entries(ERROR_CLASSES)) errorClass.prototype.name = name;

export function rankError(rank: number, what: string, details: { cause?: unknown; exitCode?: number } = {}): RankError {
  const { exitCode, ...options } = details;
  return Object.assign(
    new RankError(`Rank ${rank} ${what}`, options),
    { rank },
    exitCode !== undefined && { exitCode },
  );
}
