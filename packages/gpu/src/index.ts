import { UsageError, checkInteger, checkOptions, show } from '@starloom/diagnostics';
import type { Runtime } from '@starloom/runtime';
import {
  SCHEDULER,
  defineCodelet,
  type Arguments,
  type CheckModes,
  type Codelet,
  type CodeletOptions,
  type Mode,
  type Scheduler,
} from '@starloom/scheduler';
import type { GpuOptions, Shader, ShaderArguments } from './api';
import { Gpu } from './gpu';
import { Signature } from './signature';
import { Version } from './version';

export type { DeviceInfo, Extent, GpuOptions, HandleType, Scalar, Shader, Workgroups } from './api';
export { listDevices } from './device-thread';

/** @inline */
type Module = { readonly url: string } | string;
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- no other type lets every kernel's parameters match
type Procedure = (...args: any[]) => void;

/** Declares a codelet that has a WGSL version beside its kernel, `cpu`. Export it as any other codelet. */
export function gpuCodelet<const M extends readonly Mode[], K extends Procedure>(
  module: Module,
  modes: M & CheckModes<M, Parameters<K>>,
  versions: Shader<M> & { readonly cpu: K },
  options?: CodeletOptions,
): Codelet<Arguments<M, Parameters<K>>, void>;
/** Declares a codelet that runs only on a GPU. */
export function gpuCodelet<const M extends readonly Mode[]>(
  module: Module,
  modes: M,
  shader: Shader<M> & { readonly cpu?: undefined },
  options?: CodeletOptions,
): Codelet<ShaderArguments<M>, void>;
export function gpuCodelet(
  module: Module,
  modes: readonly Mode[],
  versions: Shader & { readonly cpu?: Procedure },
  options: CodeletOptions = {},
): unknown {
  const signature = new Signature(modes, versions);
  const { cpu } = versions;
  // The name that it has taken from its property would stand for every such codelet in errors.
  if (cpu?.name === 'cpu') Object.defineProperty(cpu, 'name', { value: '' });
  return defineCodelet(module, modes, cpu ?? refusal(), options, new Version(signature, cpu == null));
}

/** Only a reduction could call it, since that runs its codelets in the heap. */
function refusal(): Procedure {
  return () => {
    throw new UsageError('A codelet that starts or folds a reduction needs a kernel for the CPU.');
  };
}

/** Sets how this rank uses its GPU. Call it before the first task that might run there. */
export function configureGpu(rt: Runtime<unknown>, options: GpuOptions): void {
  const scheduler = (rt as { [SCHEDULER]?: Scheduler } | null)?.[SCHEDULER];
  if (!scheduler) throw new UsageError(`configureGpu takes a runtime first, not ${show(rt)}.`);
  checkOptions('configureGpu', options, ['memoryBytes', 'adapter']);
  const { memoryBytes, adapter } = options;
  if (memoryBytes !== undefined) checkInteger('memoryBytes', memoryBytes, 0, Number.MAX_SAFE_INTEGER);
  if (adapter !== undefined && (typeof adapter !== 'string' || adapter === ''))
    throw new UsageError(`"adapter" must be part of an adapter's name, not ${show(adapter)}.`);
  if (!scheduler.dry) Gpu.of(scheduler).configure(options);
}
