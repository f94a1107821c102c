import type * as Koffi from 'koffi';
import { uninterrupted } from './gate';

const MADV_DONTNEED = 4;
const LARGEST_PAGE_BYTES = 2 ** 16;
const MADV_HUGEPAGE = 14;
const SOL_SOCKET = 1;
const SO_SNDBUF = 7;

type Call = (...args: unknown[]) => unknown;

const koffi = (): typeof Koffi => require('koffi') as typeof Koffi;

/** Binds at the first use. Null if it cannot be had: these calls only add speed, and koffi lacks some processors. */
function libc(prototype: string): () => Call | null {
  let call: Call | null | undefined;
  return () => {
    if (call !== undefined) return call;
    try {
      return (call = uninterrupted(() => koffi().load(null).func(prototype)));
    } catch {
      return (call = null);
    }
  };
}

const madvise = libc('int madvise(void *, size_t, int)');
const memmove = libc('void memmove(void *, void *, size_t)');
const schedYield = libc('int sched_yield()');
const pollDescriptors = libc('int poll(void *, unsigned long, int)');
const recv = libc('long recv(int, void *, size_t, int)');
const getsockopt = libc('int getsockopt(int, int, int, void *, void *)');
const setsockopt = libc('int setsockopt(int, int, int, void *, int)');

/** For the whole pages of a buffer, from `byteOffset` on. */
function advise(buffer: ArrayBufferLike, byteOffset: number, advice: number): void {
  const call = process.platform === 'linux' && madvise();
  if (!call) return;
  const address = Number(uninterrupted(() => koffi().address(new Uint8Array(buffer, byteOffset, 1))));
  const start = byteOffset + ((LARGEST_PAGE_BYTES - (address % LARGEST_PAGE_BYTES)) % LARGEST_PAGE_BYTES);
  const pages = Math.floor((buffer.byteLength - start) / LARGEST_PAGE_BYTES);
  call(new Uint8Array(buffer, start, 1), pages * LARGEST_PAGE_BYTES, advice);
}

/**
 * Asks Linux for huge pages. They take fewer faults to fill and fewer translations to use, which is worth a tenth of
 * the speed of a factorisation in small tiles.
 */
export function preferHugePages(buffer: ArrayBufferLike, byteOffset: number): void {
  advise(buffer, byteOffset, MADV_HUGEPAGE);
}

/** Gives Linux back the pages of a buffer whose contents nobody needs. */
export function discardPages(buffer: ArrayBufferLike): void {
  advise(buffer, 0, MADV_DONTNEED);
}

/** V8 copies shared memory a word at a time, and a byte at a time if it is not aligned. */
export function copyLong(from: Uint8Array, to: Uint8Array): void {
  const call = memmove();
  if (call) call(to, from, from.length);
  else to.set(from);
}

/** Lets another thread that is ready have this one's core. */
export function yieldCore(): void {
  schedYield()?.();
}

/** For a Unix socket on Linux, which does not grow it by itself. Returns the size that the system allows, or 0. */
export function enlargeSendBuffer(descriptor: number, byteLength: number): number {
  const size = Int32Array.of(0);
  setsockopt()?.(descriptor, SOL_SOCKET, SO_SNDBUF, Int32Array.of(byteLength), 4);
  getsockopt()?.(descriptor, SOL_SOCKET, SO_SNDBUF, size, Int32Array.of(4));
  return size[0];
}

/** An entry for `poll` is a descriptor and then a word whose low half asks, and whose high half answers. */
export const enum Poll {
  Words = 2,
  Readable = 1,
  Writable = 4,
  Answer = -65_536,
}

/** Whether `poll` and `receive` can be used. */
export function canPoll(): boolean {
  return process.platform === 'linux' && pollDescriptors() !== null;
}

/** Returns whether any of the entries has an answer. */
export function poll(entries: Int32Array, count: number, timeoutMs: number): boolean {
  return (pollDescriptors()!(entries, count, timeoutMs) as number) > 0;
}

/** Returns how many bytes have come, 0 at the end, or -1 for none. Node's `readSync` takes microseconds to throw that. */
export function receive(descriptor: number, into: Uint8Array, byteLength: number): number {
  return recv()!(descriptor, into, byteLength, 0) as number;
}
