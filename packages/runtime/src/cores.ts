import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';

/** Node rounds a container's quota down too, but misses one under version 1 of control groups. */
export function usableCores(): number {
  return Math.max(1, Math.min(availableParallelism(), Math.floor(cpuQuota('/'))));
}

/** The tightest quota, in cores, on this process's control group and those above it. `root` is the file system's. */
export function cpuQuota(root: string): number {
  const read = (...parts: string[]): string => {
    const file = path.join(root, ...parts);
    return existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
  };
  let tightest = Infinity;
  for (const line of read('proc/self/cgroup').split('\n')) {
    const [, controllers, group] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
    const version2 = controllers === '';
    if (!version2 && !controllers?.split(',').includes('cpu')) continue;
    for (let folder = path.posix.normalize(group); ; folder = path.posix.dirname(folder)) {
      const [quota, period] = version2
        ? read('sys/fs/cgroup', folder, 'cpu.max').split(' ')
        : ['cpu.cfs_quota_us', 'cpu.cfs_period_us'].map((file) => read('sys/fs/cgroup/cpu', folder, file));
      // No limit is written as "max" or -1.
      if (Number(quota) > 0 && Number(period) > 0) tightest = Math.min(tightest, Number(quota) / Number(period));
      if (folder === '/') break;
    }
  }
  return tightest;
}
