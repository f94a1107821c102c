import { performance } from 'node:perf_hooks';
import { isatty } from 'node:tty';
import type * as CliProgress from 'cli-progress';
import type * as Filesize from 'filesize';
import { withoutStatus, showStatus } from '../threads/output';
import type { Progress } from './instruments';

export const PROGRESS_MS = 200;
const DELAY_MS = 1000;
/** The rate is taken over this many drawings, and a job that has been idle for as many has no bar. */
const SAMPLES = 10;
const BAR = { barsize: 16, barCompleteString: '█'.repeat(16), barIncompleteString: '░'.repeat(16), barGlue: '' };

/** A line on the terminal that says how far the job has come, for as long as it has work. */
export class ProgressBar {
  private readonly samples: (Progress & { readonly atMs: number })[] = [];
  private readonly timer = setInterval(() => this.tick(), PROGRESS_MS).unref();
  private readonly restorers = [process.stdout, process.stderr].filter(({ isTTY }) => isTTY).map(makeWayFor);
  private readonly erase = (): void => showStatus('', []);
  private busySince: number | undefined;

  constructor(private readonly read: () => Progress) {
    process.on('exit', this.erase);
  }

  stop(): void {
    clearInterval(this.timer);
    process.off('exit', this.erase);
    this.erase();
    for (const restore of this.restorers) restore();
  }

  private tick(): void {
    const { samples } = this;
    const now = { ...this.read(), atMs: performance.now() };
    if (samples.push(now) > SAMPLES) samples.shift();
    const [then] = samples;
    const idle = now.done >= now.submitted && now.done === then.done && now.bytes === then.bytes;
    this.busySince = idle ? undefined : (this.busySince ?? now.atMs);
    const before = samples.at(-2);
    const working = now.done < now.submitted || now.done !== before?.done || now.bytes !== before.bytes;
    if (this.busySince === undefined) return this.erase();
    if (!working || now.atMs - this.busySince < DELAY_MS - PROGRESS_MS) return;
    const rate = (1000 * (now.done - then.done)) / (now.atMs - then.atMs);
    showStatus(describe(now, rate).slice(0, (process.stderr.columns || 80) - 1), [1, 2].filter(isatty));
  }
}

function describe({ done, submitted, bytes }: Progress, rate: number): string {
  const bar = (require('cli-progress') as typeof CliProgress).Format.BarFormat(
    done / Math.max(submitted, done, 1),
    BAR,
  );
  const moved = (require('filesize') as typeof Filesize).filesize(bytes);
  const perSecond = rate.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 });
  return `${bar} ${done.toLocaleString('en')}/${submitted.toLocaleString('en')} tasks, ${perSecond}/s, ${moved} moved`;
}

/** An application's own output must take the bar's place, as that of the ranks does. Returns what undoes this. */
function makeWayFor(stream: NodeJS.WriteStream & { fd: number }): () => void {
  const { write } = stream;
  const guarded = (stream.write = (chunk: string | Uint8Array, ...rest: never[]): boolean =>
    withoutStatus(stream.fd, Buffer.from(chunk), () => write.call(stream, chunk, ...rest)));
  return () => {
    if (stream.write === guarded) stream.write = write;
  };
}
