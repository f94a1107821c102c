import { fromPortable, toPortable, type PortableError } from '@starloom/diagnostics';
import { contiguous, packValue, unpackValue, type Region } from '@starloom/memory';
import { Failure } from '@starloom/scheduler';
import type { Body } from '@starloom/transport';

interface FailureNote {
  readonly id: string;
  readonly error: PortableError;
}

/** Reads a body that was made by `packValue`. */
export function fetchValue<T>(body: Body, done: (value: T) => void): void {
  if (body.byteLength === 0) return body.fetch(null, () => done(undefined as T));
  const packed = contiguous(new ArrayBuffer(body.byteLength), 0, body.byteLength);
  body.fetch(packed, () => done(unpackValue(packed) as T));
}

export function packFailure({ id, error }: Failure): Region {
  return packValue({ id, error: toPortable(error) } satisfies FailureNote);
}

export function fetchFailure(body: Body, done: (failure: Failure) => void): void {
  fetchValue<FailureNote>(body, ({ id, error }) => done(new Failure(id, fromPortable(error))));
}
