import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { UsageError, fromPortable, hostClock, listOf, messageOf, rankError, toPortable } from '@starloom/diagnostics';
import { Topology, describeEndpoint, listen, type Endpoint } from '@starloom/transport';
import type { Job } from '../launching/protocol';
import { Supervisor } from '../launching/supervisor';
import type { Observation } from '../observing/observation';
import { ControlLink } from './control-link';
import { namesOneAddress } from './host';
import { lostProcess, termsOf, type Card, type ToCoordinator, type ToMember } from './protocol';

const MAX_PROCESSES_NAMED = 8;

type Link = ControlLink<ToCoordinator, ToMember>;

/** Admits the processes of a job, introduces them to each other, and supervises their ranks. */
export class Coordinator {
  onAbandoned: () => void = () => {};
  private readonly topology: Topology;
  private readonly supervisor: Supervisor;
  private readonly links = new Map<number, Link>();
  /** They must have heard why before the sockets are destroyed. */
  private readonly refused: Link[] = [];
  private readonly cards: Card[] = [];
  private started = false;

  constructor(
    private readonly job: Job,
    private readonly observation: Observation | undefined,
  ) {
    this.topology = new Topology(job.placement);
    this.supervisor = new Supervisor(job.placement.length, (message) => {
      if (message.type === 'abandon') this.onAbandoned();
      this.tellAll({ type: 'ranks', message });
    });
  }

  /** Resolves once it listens, to the outcome of the job. */
  async open(endpoint: Endpoint, key: string | undefined): Promise<{ outcome: Promise<unknown[]> }> {
    const bound = 'path' in endpoint || namesOneAddress(endpoint.host!) ? endpoint : { ...endpoint, host: undefined };
    const server = await listen(bound, key, (socket) => this.greet(socket, 'path' in endpoint)).catch(
      (error: unknown) => {
        throw new UsageError(
          `The coordinator cannot listen on ${describeEndpoint(endpoint)} (${messageOf(error)}). Choose another place with --coordinator HOST:PORT.`,
        );
      },
    );
    const deadline = setTimeout(() => this.started || this.giveUpWaiting(), this.job.joinTimeoutMs);
    const end = async (failure: { error: unknown } | null): Promise<void> => {
      clearTimeout(deadline);
      // First, or a process that goes on to another job would find this coordinator.
      server.stopAccepting();
      this.tellAll({ type: 'end', error: failure && toPortable(failure.error) });
      await Promise.all([...this.links.values(), ...this.refused].map((link) => link.close()));
      server.close();
    };
    const outcome = this.supervisor.outcome.then(
      (results) => end(null).then(() => results),
      (error: unknown) => end({ error }).then(() => Promise.reject(error)),
    );
    return { outcome };
  }

  fail(error: unknown, news: Error | null = null): void {
    this.supervisor.fail(error, news);
    if (!this.started) for (let process = 0; process < this.topology.processes; process++) this.writeOff(process);
  }

  /** Nothing more will be heard from the process. */
  lose(process: number, why: string): void {
    const error = lostProcess(this.topology, process, why);
    this.fail(error, error);
    this.writeOff(process);
  }

  private writeOff(process: number): void {
    for (const rank of this.topology.ranksByProcess[process])
      this.supervisor.hear(rank, { type: 'exited', exitCode: 0 });
  }

  private greet(socket: Socket, onOneHost: boolean): void {
    let joined: number | undefined;
    const link: Link = new ControlLink(socket, onOneHost ? null : this.job.timeoutMs, {
      onMessage: (message) => {
        if (joined !== undefined) this.hear(joined, message);
        else if (message.type === 'join' && this.admit(link, message)) joined = message.process;
      },
      onOtherVersion: (difference) =>
        this.started || this.fail(new UsageError(`A process that came to join ${difference}.`)),
      onLost: (why) => joined !== undefined && this.lose(joined, why),
    });
  }

  private admit(link: Link, { process, terms, card }: Extract<ToCoordinator, { type: 'join' }>): boolean {
    const [differing] = Object.entries(termsOf(this.job)).find(([term, value]) => terms[term] !== value) ?? [];
    if (differing || this.links.has(process)) {
      const error = new UsageError(
        differing
          ? `Process ${process} was started with another ${differing} than process 0.`
          : `Two processes have index ${process}.`,
      );
      link.send({ type: 'end', error: toPortable(error) });
      void link.close();
      // A latecomer harms no job that is under way.
      if (this.started) return false;
      this.refused.push(link);
      this.fail(error);
      return false;
    }
    this.links.set(process, link);
    this.cards[process] = {
      ...card,
      address: card.address ?? link.socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, ''),
    };
    this.started = this.links.size === this.topology.processes;
    if (this.started)
      this.tellAll({ type: 'welcome', job: randomBytes(16), cards: this.cards, watch: this.observation?.watch });
    return true;
  }

  private hear(process: number, message: ToCoordinator): void {
    if (message.type === 'rank') this.supervisor.hear(message.rank, message.message);
    if (message.type === 'progress') this.observation!.hearProgress(process, message.progress);
    if (message.type === 'recording') this.observation!.hearRecording(message.recording);
    if (message.type === 'time') this.links.get(process)!.send({ type: 'time', ms: hostClock() });
    if (message.type === 'abort') this.fail(fromPortable(message.error));
    if (message.type !== 'lost') return;
    const error = lostProcess(this.topology, message.process, `${message.why}, as process ${process} found`);
    this.fail(error, error);
  }

  private giveUpWaiting(): void {
    const { ranksByProcess } = this.topology;
    const missing = [...ranksByProcess.keys()].filter((process) => !this.links.has(process));
    const named = listOf(missing.map(String), ', ', MAX_PROCESSES_NAMED);
    this.fail(
      rankError(
        ranksByProcess[missing[0]][0],
        `never came. After ${this.job.joinTimeoutMs / 1000} s, the processes that had not joined were: ${named}.`,
      ),
    );
  }

  private tellAll(message: ToMember): void {
    for (const link of this.links.values()) link.send(message);
  }
}
