import type { Socket } from 'node:net';
import path from 'node:path';
import { UsageError, fromPortable, messageOf, toPortable } from '@starloom/diagnostics';
import {
  Gateway,
  Topology,
  createThreadNetwork,
  describeEndpoint,
  listen,
  type Endpoint,
  type Passage,
  type ThreadNetwork,
} from '@starloom/transport';
import { staff } from '../crew';
import { abortable } from '../launching/abortable';
import type { Job, RankListener } from '../launching/protocol';
import { RankThreads } from '../launching/rank-threads';
import { Instruments } from '../observing/instruments';
import type { Watch } from '../observing/options';
import { ControlLink } from './control-link';
import { Correspondent } from './correspondent';
import { isSocketFolder, openPrivately, removeAtEnd, socketFolder } from './folders';
import { coresIdentity, hostIdentity, namesOneAddress } from './host';
import { lostProcess, termsOf, type Card, type ToCoordinator, type ToMember } from './protocol';
import { reachCoordinator } from './reach-coordinator';
import type { Place } from './rendezvous';

/** One process of a job: it joins the coordinator, runs its ranks, and connects them to the others. */
export class Member {
  private readonly topology: Topology;
  private readonly folders = new Set<string>();
  private readonly cleanUps: (() => unknown)[] = [];
  private link!: ControlLink<ToMember, ToCoordinator>;
  private gateway: Gateway | undefined;
  private correspondent: Correspondent | undefined;
  private threads: RankThreads | undefined;

  constructor(
    private readonly job: Job,
    private readonly place: Place,
  ) {
    this.topology = new Topology(job.placement);
  }

  /** Ends when the job has, and fails with the job's error. Once `ended` fires, it stops looking for the coordinator. */
  async run(signal?: AbortSignal, ended?: AbortSignal): Promise<void> {
    const { coordinator, mpi } = this.place;
    const folder = 'path' in coordinator ? path.dirname(coordinator.path) : socketFolder();
    try {
      openPrivately(folder);
      this.cleanUps.push(removeAtEnd(this.folders.add(folder)));
      const socket = await reachCoordinator(this.job, this.place, signal, ended);
      this.cleanUps.push(() => socket.destroy());
      const outcome = this.attend(socket, await this.openDoors(folder, socket));
      await abortable(outcome, signal, (reason) => this.link.send({ type: 'abort', error: toPortable(reason) }));
    } catch (error) {
      if (mpi) mpi.failed = true;
      throw error;
    } finally {
      await this.threads?.ended;
      for (const cleanUp of this.cleanUps.reverse()) await cleanUp();
      this.correspondent?.stop();
    }
  }

  /** Listens for the other processes: on this host, and on the network only if the job uses it. */
  private async openDoors(folder: string, control: Socket): Promise<Card> {
    const { index, coordinator, key, address } = this.place;
    const card = {
      host: hostIdentity(address),
      cores: coresIdentity(),
      path: path.join(folder, String(index)),
      address,
      port: 0,
    };
    const open = async (endpoint: Endpoint): Promise<number> => {
      const door = await listen(endpoint, key, (socket) =>
        this.gateway ? this.gateway.accept(socket) : socket.destroy(),
      ).catch((error: unknown) => {
        throw new UsageError(`Process ${index} cannot listen on ${describeEndpoint(endpoint)}: ${messageOf(error)}`);
      });
      this.cleanUps.push(door.close);
      return door.port;
    };
    if (this.job.transport === 'mpi') return card;
    await open({ path: card.path });
    if ('path' in coordinator) return card;
    return {
      ...card,
      port: await open({
        host: address ?? (namesOneAddress(coordinator.host!) ? control.localAddress : undefined),
        port: 0,
      }),
    };
  }

  private attend(socket: Socket, card: Card): Promise<void> {
    const { job, place } = this;
    return new Promise((resolve, reject) => {
      const quit = (error: Error): void => {
        this.threads?.tell({ type: 'abandon', error: toPortable(error) });
        reject(error);
      };
      this.link = new ControlLink(socket, 'path' in place.coordinator ? null : job.timeoutMs, {
        onMessage: (message) => {
          if (message.type === 'welcome') this.start(message.job, message.cards, message.watch);
          else if (message.type === 'time') this.correspondent!.clock.hear(message.ms);
          else if (message.type === 'ranks') this.threads?.tell(message.message);
          else
            void this.link.close().then(() => (message.error ? quit(fromPortable(message.error) as Error) : resolve()));
        },
        onOtherVersion: (difference) => quit(new UsageError(`The coordinator ${difference}.`)),
        onLost: (why) => quit(lostProcess(this.topology, 0, why)),
      });
      this.link.send({ type: 'join', process: place.index, terms: termsOf(job), card });
    });
  }

  private start(jobId: Uint8Array, cards: Card[], watch: Watch | undefined): void {
    const { job, link } = this;
    const { ranksByProcess } = this.topology;
    const own = cards[this.place.index];
    const ranks = ranksByProcess[this.place.index];
    let sharingCores = 0;
    cards.forEach(({ host, cores, path: socket }, process) => {
      // A process that is killed cannot remove its own.
      if (host === own.host && isSocketFolder(path.dirname(socket))) this.folders.add(path.dirname(socket));
      if (cores === own.cores) sharingCores += ranksByProcess[process].length;
    });
    try {
      const network = createThreadNetwork(ranks.length);
      const passage = job.transport === 'mpi' ? this.openMpi(network) : this.openGateway(network, jobId, cards);
      const staffing = staff(job, sharingCores, true, job.transport);
      const instruments = watch && new Instruments(watch.tapeBytes, ranks, job.placement.length, staffing);
      this.correspondent = watch && new Correspondent(watch, this.place.index, instruments!, (news) => link.send(news));
      this.threads = new RankThreads(
        { job, network, passage, staffing },
        ranks,
        instruments?.probes,
        this.relay(ranks.length),
      );
    } catch (error) {
      link.send({ type: 'abort', error: toPortable(error) });
      for (const rank of ranks) link.send({ type: 'rank', rank, message: { type: 'exited', exitCode: 1 } });
    }
  }

  /** The job may end with the last exit, so a trace goes before that. */
  private relay(running: number): RankListener {
    const { link, correspondent } = this;
    return (rank, message) => {
      const send = (): void => link.send({ type: 'rank', rank, message });
      if (message.type === 'exited' && --running === 0 && correspondent) void correspondent.handOver().then(send);
      else send();
    };
  }

  private openMpi(network: ThreadNetwork): Passage {
    const access = this.place.mpiAccess!;
    this.cleanUps.push(this.place.mpi!.watch(access, network));
    return { mpi: access };
  }

  private openGateway(network: ThreadNetwork, jobId: Uint8Array, cards: Card[]): Passage {
    const { topology } = this;
    const { index, coordinator, key } = this.place;
    const endpointOf = (process: number): Endpoint => {
      const { host, path: socket, address, port } = cards[process];
      if (host === cards[index].host || 'path' in coordinator) return { path: socket };
      // The coordinator may have seen those on its own host at a loopback address.
      return { host: host === cards[0].host ? coordinator.host : address, port };
    };
    const onLost = (process: number, why: string): void => this.link.send({ type: 'lost', process, why });
    const gateway = (this.gateway = new Gateway({
      topology,
      process: index,
      network,
      job: jobId,
      key,
      timeoutMs: this.job.timeoutMs,
      endpointOf,
      onLost,
    }));
    this.cleanUps.push(() => gateway.close());
    return gateway.passage;
  }
}
