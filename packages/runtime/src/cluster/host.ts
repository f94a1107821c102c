import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { isIP } from 'node:net';
import { hostname } from 'node:os';

/** This machine, and what Linux says there of the process. */
function identity(details: () => unknown[]): string {
  if (!existsSync('/proc/self/ns/net')) return hostname();
  return [hostname(), readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(), ...details()].join(' ');
}

/** The same for processes that can reach each other's Unix sockets, and that have not been given different addresses. */
export function hostIdentity(address: string | undefined): string {
  return `${identity(() => ['net', 'mnt'].map((kind) => readlinkSync(`/proc/self/ns/${kind}`)))} ${address ?? ''}`;
}

/** The same for processes that compete for the same cores. A launcher may have bound each to its own. */
export function coresIdentity(): string {
  return identity(() => [/^Cpus_allowed:.*/m.exec(readFileSync('/proc/self/status', 'utf8'))]);
}

/** Any other name may mean a loopback address to its own host alone, so a listener takes every address instead. */
export function namesOneAddress(host: string): boolean {
  return isIP(host) !== 0 || host === 'localhost';
}
