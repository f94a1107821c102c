import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { UsageError, checkBoolean, checkInteger, checkOptions, show } from '@starloom/diagnostics';
import type { DeviceVersion } from '../devices/device';
import { Access } from '../shared/record';
import type { Arguments, CheckModes, Codelet, CodeletOptions, Kernel, Mode, Operand, TaskOptions } from './types';

/** How another thread finds a codelet. The export name is not known when `codelet` runs, but its turn is. */
export interface CodeletAddress {
  readonly url: string;
  readonly ordinal: number;
  readonly accesses: readonly Access[];
}

export class Definition {
  exportName: string | undefined = undefined;
  /** Its number in the table that used it last, which saves a look-up for each task. */
  lastTable: object | null = null;
  lastNumber = 0;
  /** Which modes take an array of handles, if any does. */
  readonly arrays: readonly boolean[] | null;
  readonly arrayCount: number;

  constructor(
    readonly address: CodeletAddress,
    readonly kernel: Kernel,
    readonly overwrites: boolean,
    readonly modes: readonly Mode[],
    readonly deviceVersion: DeviceVersion | null,
  ) {
    this.arrayCount = modes.filter(isArrayMode).length;
    this.arrays = this.arrayCount > 0 ? modes.map(isArrayMode) : null;
  }

  get name(): string {
    return this.exportName ?? (this.kernel.name || nameByPlace(this.address));
  }

  /** The same codelet under another number, whose calls are timed apart. */
  alias(): Definition {
    const alias = new Definition(this.address, this.kernel, this.overwrites, this.modes, this.deviceVersion);
    return Object.assign(alias, { exportName: this.exportName });
  }
}

export function nameByPlace({ url, ordinal }: CodeletAddress): string {
  return `number ${ordinal + 1} of ${path.basename(fileURLToPath(url))}`;
}

/** Registered, so that two copies of the library know each other's codelets. */
const DEFINITION: unique symbol = Symbol.for('starloom.codelet');

const MAX_RETRIES = 1000;
const TASK_OPTIONS = ['priority', 'rank', 'on', 'name', 'signal', 'retries', 'device'];
const CODELET_OPTIONS = [...TASK_OPTIONS, 'overwrites'];

/** What the user holds as a `Codelet`. */
export class Variant {
  readonly [DEFINITION]: Definition;
  readonly priority: number;
  readonly rank: number | undefined;
  readonly on: Operand | undefined;
  readonly customName: string | undefined;
  readonly signal: AbortSignal | undefined;
  readonly retries: number;
  readonly device: NonNullable<TaskOptions['device']>;
  /** Whether its tasks need nothing but views and arguments. */
  readonly plain: boolean;

  constructor(definition: Definition, options: TaskOptions, base?: Variant) {
    const { priority = base?.priority ?? 0, rank, on, name = base?.customName } = options;
    if (!Number.isFinite(priority)) throw new UsageError(`A priority must be a finite number, not ${show(priority)}.`);
    if (rank !== undefined) checkInteger("A task's rank", rank, 0, 2 ** 31 - 1);
    if (rank !== undefined && on !== undefined) throw new UsageError('Give a task "rank" or "on", not both.');
    const placed = rank !== undefined || on !== undefined;
    this[DEFINITION] = definition;
    this.priority = priority;
    this.rank = placed ? rank : base?.rank;
    this.on = placed ? on : base?.on;
    this.customName = name === undefined ? undefined : String(name);
    this.signal = options.signal ?? base?.signal;
    if (this.signal !== undefined && typeof this.signal.addEventListener !== 'function') {
      throw new UsageError(`A task's signal must be an AbortSignal, not ${show(this.signal)}.`);
    }
    this.retries = checkInteger("A task's retries", options.retries ?? base?.retries ?? 0, 0, MAX_RETRIES);
    this.device = checkDevice(definition, options.device ?? base?.device ?? 'auto');
    this.plain =
      this.signal === undefined &&
      this.retries === 0 &&
      definition.arrays === null &&
      definition.address.accesses.every((access) => access <= Access.ReadWrite);
  }

  get definition(): Definition {
    return this[DEFINITION];
  }

  get name(): string {
    return this.customName ?? this[DEFINITION].name;
  }

  with(options: TaskOptions): Variant {
    checkOptions('with', options, TASK_OPTIONS);
    return new Variant(this[DEFINITION], options, this);
  }
}

function checkDevice({ deviceVersion, name }: Definition, device: unknown): Variant['device'] {
  if (device !== 'cpu' && device !== 'gpu' && device !== 'auto')
    throw new UsageError(`A task's device must be 'cpu', 'gpu' or 'auto', not ${show(device)}.`);
  if (device === 'gpu' && !deviceVersion)
    throw new UsageError(`Codelet "${name}" has no WGSL version. Make it with gpuCodelet, from starloom/gpu.`);
  if (device === 'cpu' && deviceVersion?.alone)
    throw new UsageError(`Codelet "${name}" has no kernel for the CPU. Give it one, as "cpu".`);
  return device;
}

export function isCodelet(value: unknown): value is Variant {
  return (value as Variant | null | undefined)?.[DEFINITION] !== undefined;
}

const ACCESS_BY_MODE = new Map<unknown, Access>([
  ['r', Access.Read],
  ['w', Access.Write],
  ['rw', Access.ReadWrite],
  ['commute', Access.Commute],
  ['reduce', Access.Reduce],
  ['scratch', Access.Scratch],
]);

function isArrayMode(mode: unknown): boolean {
  return typeof mode === 'string' && mode.endsWith('[]');
}

export function accessFor(mode: unknown): Access {
  const access = ACCESS_BY_MODE.get(mode);
  if (access !== undefined) return access;
  throw new UsageError(
    `${show(mode)} is not a mode. The modes are ${[...ACCESS_BY_MODE.keys()].map(show).join(', ')}.`,
  );
}

export function modeFor(access: Access): Mode {
  return [...ACCESS_BY_MODE].find(([, each]) => each === access)![0] as Mode;
}

/** How many codelets each module has defined on this thread, by URL. */
const countByModule = new Map<string, number>();

export function codeletModules(): string[] {
  return [...countByModule.keys()];
}

function urlOf(module: unknown): string {
  if (typeof module === 'string' && path.isAbsolute(module)) return pathToFileURL(module).href;
  const url = typeof module === 'string' ? module : (module as { url?: unknown } | null | undefined)?.url;
  if (typeof url === 'string' && url.startsWith('file:')) return url;
  throw new UsageError(
    `The first argument of codelet must be import.meta, or __filename in CommonJS, not ${show(module)}.`,
  );
}

/**
 * Declares a kernel and what it does with each handle. Export the result from the top level of its module, which
 * every worker imports.
 */
export function codelet<const M extends readonly Mode[], K extends Kernel>(
  module: { readonly url: string } | string,
  modes: M & CheckModes<M, Parameters<K>>,
  kernel: K,
  options: CodeletOptions = {},
): Codelet<Arguments<M, Parameters<K>>, Awaited<ReturnType<K>>> {
  return defineCodelet(module, modes, kernel, options, null) as never;
}

export function defineCodelet(
  module: unknown,
  modes: readonly Mode[],
  kernel: Kernel,
  options: CodeletOptions,
  deviceVersion: DeviceVersion | null,
): Variant {
  const url = urlOf(module);
  if (!Array.isArray(modes)) {
    throw new UsageError(`The modes of a codelet must be an array such as ['r', 'rw'], not ${show(modes)}.`);
  }
  if (typeof kernel !== 'function') throw new UsageError(`A kernel must be a function, not ${show(kernel)}.`);
  checkOptions('codelet', options, CODELET_OPTIONS);
  const overwrites = checkBoolean('overwrites', options.overwrites ?? false);
  const accesses = modes.map((mode: Mode) => accessFor(isArrayMode(mode) ? mode.slice(0, -2) : mode));
  const ordinal = countByModule.get(url) ?? 0;
  countByModule.set(url, ordinal + 1);
  return new Variant(
    new Definition({ url, ordinal, accesses }, kernel, overwrites, [...(modes as Mode[])], deviceVersion),
    options,
  );
}
