import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { UsageError, messageOf, rankError } from '@starloom/diagnostics';
import { describeEndpoint, dial } from '@starloom/transport';
import type { Job } from '../launching/protocol';
import type { Place } from './rendezvous';

const FIRST_RETRY_MS = 5;
const MAX_RETRY_MS = 500;

function connect({ coordinator, key }: Place, timeoutMs: number): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket: Socket = dial(coordinator, key, () => resolve(socket.setTimeout(0))).on('error', reject);
    socket.setTimeout(timeoutMs, () => socket.destroy(new Error('it did not answer')));
  });
}

/** The coordinator may start later than this process, and its name may be unknown until then. Any signal ends the tries. */
export async function reachCoordinator(
  { placement, joinTimeoutMs }: Job,
  place: Place,
  ...signals: (AbortSignal | undefined)[]
): Promise<Socket> {
  const deadline = Date.now() + joinTimeoutMs;
  for (let pauseMs = FIRST_RETRY_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_RETRY_MS)) {
    for (const signal of signals) signal?.throwIfAborted();
    try {
      return await connect(place, Math.max(deadline - Date.now(), MAX_RETRY_MS));
    } catch (error) {
      const where = describeEndpoint(place.coordinator);
      if (/^(ERR_SSL|EPROTO)|CERT/.test(String((error as NodeJS.ErrnoException).code))) {
        throw new UsageError(
          `What listens on ${where} does not share this process's key. It may belong to another job or program.`,
        );
      }
      if (Date.now() > deadline) {
        throw rankError(
          placement.indexOf(0),
          `never came. Its coordinator at ${where} could not be reached in ${joinTimeoutMs / 1000} s: ${messageOf(error)}.`,
        );
      }
    }
    await delay(pauseMs);
  }
}
