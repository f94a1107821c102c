// What the coordinator and the processes of a job say to each other.
import { rankError, type PortableError, type RankError } from '@starloom/diagnostics';
import type { Recording } from '@starloom/report';
import type { Topology } from '@starloom/transport';
import type { FromRank, Job, ToRank } from '../launching/protocol';
import type { Progress } from '../observing/instruments';
import type { Watch } from '../observing/options';

/** What the other processes need to know of one. */
export interface Card {
  readonly host: string;
  /** The cores that it may run on. */
  readonly cores: string;
  readonly path: string;
  readonly address: string | undefined;
  readonly port: number;
}

export type ToCoordinator =
  /** `terms`: the settings that every process must share. */
  | { type: 'join'; process: number; terms: Record<string, string>; card: Card }
  | { type: 'rank'; rank: number; message: FromRank }
  | { type: 'lost'; process: number; why: string }
  | { type: 'progress'; progress: Progress }
  | { type: 'recording'; recording: Recording }
  | { type: 'time' }
  | { type: 'abort'; error: PortableError };

export type ToMember =
  /** Process 0 alone decides what is watched. */
  | { type: 'welcome'; job: Uint8Array; cards: Card[]; watch: Watch | undefined }
  | { type: 'time'; ms: number }
  | { type: 'ranks'; message: ToRank }
  | { type: 'end'; error: PortableError | null };

/** The settings that every process of a job must share. */
export function termsOf({ placement, cacheBytes, transport, timeoutMs, check }: Job): Record<string, string> {
  return {
    placement: String(placement),
    'cache budget': String(cacheBytes),
    transport,
    'time-out': String(timeoutMs),
    'choice of --check': String(check),
  };
}

export function lostProcess({ ranksByProcess }: Topology, process: number, why: string): RankError {
  const [first, ...others] = ranksByProcess[process];
  const fellows =
    others.length > 0 ? `, and with it ${others.length === 1 ? 'rank' : 'ranks'} ${others.join(', ')}` : '';
  return rankError(first, `has gone${fellows}. Process ${process} was lost: ${why}.`);
}
