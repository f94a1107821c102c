import { fork } from 'node:child_process';
import path from 'node:path';
import { messageOf } from '@starloom/diagnostics';
import { abortable } from '../launching/abortable';
import type { Job } from '../launching/protocol';
import type { Observation } from '../observing/observation';
import { wholeLinesTo } from '../threads/output';
import { Coordinator } from './coordinator';
import { openPrivately, removeAtEnd, socketFolder } from './folders';
import { JOINED_BY } from './launchers';
import { coordinatorIn, type Place } from './rendezvous';

/** A process that is stuck in native code cannot end its ranks. */
const KILL_AFTER_MS = 3000;

export interface Assignment {
  readonly job: Job;
  readonly place: Place;
}

/** Runs a job in child processes, which this one coordinates. They end by themselves if it is killed. */
export async function runLocally(
  job: Job,
  processes: number,
  signal: AbortSignal | undefined,
  observation: Observation | undefined,
): Promise<unknown[]> {
  const folder = socketFolder();
  const removeFolder = removeAtEnd(new Set([folder]));
  try {
    openPrivately(folder);
    const endpoint = coordinatorIn(folder);
    const coordinator = new Coordinator(job, observation);
    const { outcome } = await coordinator.open(endpoint, undefined);
    const children = Array.from({ length: processes }, (_, index) => {
      const child = fork(path.join(__dirname, 'process-entry.js'), {
        stdio: [index === job.placement[0] ? 'inherit' : 'ignore', 'pipe', 'pipe', 'ipc'],
        env: { ...process.env, [JOINED_BY]: String(process.pid) },
      });
      child.send({ job, place: { index, coordinator: endpoint } } satisfies Assignment, () => {});
      const flushes = [child.stdout, child.stderr].map((stream, which) => {
        const { write, flush } = wholeLinesTo(which + 1);
        stream?.on('data', write);
        return flush;
      });
      child.on('error', (error) => coordinator.lose(index, `it could not be started (${messageOf(error)})`));
      child.on('exit', (code, killer) =>
        coordinator.lose(index, killer ? `it was ended by ${killer}` : `it exited with code ${code}`),
      );
      return {
        child,
        closed: new Promise((resolve) => child.on('close', resolve)).then(() => flushes.forEach((flush) => flush())),
      };
    });
    let deadline: NodeJS.Timeout | undefined;
    const killSoon = (): void => {
      deadline ??= setTimeout(() => {
        for (const { child } of children) {
          child.kill('SIGKILL');
          // What it has started may hold these open.
          for (const stream of child.stdio) stream?.destroy();
        }
      }, KILL_AFTER_MS);
    };
    coordinator.onAbandoned = killSoon;
    try {
      return await abortable(outcome, signal, (reason) => coordinator.fail(reason));
    } finally {
      for (const { child } of children) if (child.connected) child.send('over', () => {});
      killSoon();
      await Promise.all(children.map(({ closed }) => closed));
      clearTimeout(deadline);
    }
  } finally {
    removeFolder();
  }
}
