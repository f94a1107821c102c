import { toPortable } from '@starloom/diagnostics';
import type { Instruments } from '../observing/instruments';
import { holdInterrupts } from '../observing/interrupts';
import type { Watch } from '../observing/options';
import { PROGRESS_MS } from '../observing/progress-bar';
import { ClockReader } from './clock';
import type { ToCoordinator } from './protocol';

/** Tells the coordinator what one process of a watched job does. */
export class Correspondent {
  readonly clock = new ClockReader(() => this.send({ type: 'time' }));
  private readonly timer: NodeJS.Timeout | undefined;
  private readonly releaseInterrupts: (() => void) | undefined;

  constructor(
    private readonly watch: Watch,
    private readonly process: number,
    readonly instruments: Instruments,
    private readonly send: (message: ToCoordinator) => void,
  ) {
    if (watch.progress)
      this.timer = setInterval(() => send({ type: 'progress', progress: instruments.progress() }), PROGRESS_MS / 2);
    if (watch.tapeBytes === 0) return;
    this.clock.start();
    this.releaseInterrupts = holdInterrupts(instruments.probes[0].rank, (reason) =>
      send({ type: 'abort', error: toPortable(reason) }),
    );
  }

  /** Once the ranks have exited, and before the coordinator knows of that. */
  async handOver(): Promise<void> {
    if (this.watch.tapeBytes === 0) return;
    const clock = await this.clock.finish();
    this.send({ type: 'recording', recording: { ...this.instruments.recording(this.process), clock } });
  }

  stop(): void {
    clearInterval(this.timer);
    this.releaseInterrupts?.();
  }
}
