import * as comm from '@starloom/comm';
import {
  Folder,
  signatureOf,
  sliceOf,
  type CollectiveName,
  type Plan,
  type Signature,
  type Use,
  type UserOperation,
} from '@starloom/comm';
import { UsageError, checkInteger, checkOptions, plural, show } from '@starloom/diagnostics';
import {
  ELEMENT_TYPES,
  NO_BYTES,
  OPERATIONS,
  elementTypeFor,
  unpackValue,
  type ElementType,
  type Region,
} from '@starloom/memory';
import { Access, type Task } from '@starloom/scheduler';
import type { AllToAllOptions, PartOptions } from '../api/messages';
import { packPlainData } from '../handle-factory';
import {
  Division,
  checkCounts,
  checkOperand,
  checkRoom,
  endpointOf,
  lengthOf,
  sourceBeside,
  type Operand,
} from './buffers';
import { PointToPoint } from './point-to-point';

const NO_OPTIONS = {};
const NO_USES: readonly Use[] = [];
const [FLOATS, BIG_INTEGERS] = [Float64Array, BigInt64Array].map((array) => elementTypeFor(array)!);
const NO_FOLDER = new Folder(0, ELEMENT_TYPES[0]);
const [FIRST_BITWISE, FIRST_LOCATING, REPLACE] = (['and', 'minLoc', 'replace'] as const).map((op) =>
  OPERATIONS.indexOf(op),
);

/** Checks the arguments of a communicator's collectives, and passes them on. */
export class CollectiveCalls extends PointToPoint {
  barrier(): Task {
    this.admit();
    return this.meet('barrier');
  }

  broadcast(data: unknown, root: unknown): Task {
    const levels = this.#levelsAt(root);
    const isRoot = root === this.rank;
    const buffer = this.#buffer('broadcast', data, !isRoot);
    const signature = signatureOf('broadcast', typeOf(buffer).code, undefined, root as number, lengthOf(buffer));
    return this.#inPlace(signature, buffer, isRoot ? Access.Read : Access.Write, (strand, [region]) =>
      comm.broadcast(strand, levels, region),
    );
  }

  scatter(from: unknown, into: unknown, root: unknown, options: PartOptions = NO_OPTIONS): Task {
    const { levels, whole, own, division, bytes, signature } = this.#rooted('scatter', from, into, root, options);
    return this.#between(signature, whole, own, (strand, source, target) =>
      comm.scatter(strand, levels, division && division.partsOf(source), sliceOf(target, 0, bytes)),
    );
  }

  gather(from: unknown, into: unknown, root: unknown, options: PartOptions = NO_OPTIONS): Task {
    const { levels, whole, own, division, bytes, signature } = this.#rooted('gather', into, from, root, options);
    return this.#between(signature, own, whole, (strand, source, target) =>
      comm.andThen(
        comm.gather(strand, levels, sliceOf(source, 0, bytes), division && division.partsOf(target)),
        () => {},
      ),
    );
  }

  allGather(from: unknown, into: unknown, options: Pick<PartOptions, 'counts'> = NO_OPTIONS): Task {
    const [own, whole, type] = this.#pair('allGather', from, into, options, ['counts']);
    const division = new Division('allGather', whole, this.size, lengthOf(own), options.counts, undefined, true);
    const bytes = checkRoom('allGather', own, division.counts[this.rank]) * type.bytes;
    const levels = this.group.collectives.byProcess;
    return this.#between(
      signatureOf('allGather', type.code, undefined, undefined, division.counts),
      own,
      whole,
      (strand, source, target) =>
        comm.allGather(
          strand,
          levels,
          sliceOf(source, 0, bytes),
          sliceOf(target, 0, division.end * type.bytes),
          division.partsOf(target),
        ),
    );
  }

  allToAll(from: unknown, into: unknown, options: AllToAllOptions = NO_OPTIONS): Task {
    const { size } = this;
    const [outgoing, incoming, type] = this.#pair('allToAll', from, into, options, [
      'sendCounts',
      'recvCounts',
      'sendOffsets',
      'recvOffsets',
    ]);
    const sent = new Division(
      'allToAll',
      outgoing,
      size,
      lengthOf(outgoing) / size,
      options.sendCounts,
      options.sendOffsets,
      false,
    );
    const received = new Division(
      'allToAll',
      incoming,
      size,
      lengthOf(incoming) / size,
      options.recvCounts,
      options.recvOffsets,
      true,
    );
    const [kept, awaited] = [sent.counts[this.rank], received.counts[this.rank]];
    if (kept !== awaited) {
      throw new UsageError(
        `In allToAll, rank ${this.rank} sends itself ${plural(kept, 'element')}, but expects ${awaited}. Give both sendCounts and recvCounts.`,
      );
    }
    const levels = this.group.collectives.byProcess;
    return this.#between(signatureOf('allToAll', type.code), outgoing, incoming, (strand, source, target) =>
      comm.allToAll(strand, levels, sent.partsOf(source), received.partsOf(target)),
    );
  }

  allReduce(data: unknown, op: unknown): Task<unknown> {
    this.admit();
    return this.#reduction('allReduce', data, op, undefined, comm.allReduce);
  }

  scan(data: unknown, op: unknown): Task<unknown> {
    this.admit();
    const levels = this.group.collectives.inOrder;
    return this.#reduction('scan', data, op, undefined, (strand, _, region, folder) =>
      comm.scan(strand, levels, region, folder),
    );
  }

  reduce(data: unknown, op: unknown, root: unknown): Task<unknown> {
    const rooted = this.#levelsAt(root);
    return this.#reduction('reduce', data, op, root as number, (strand, levels, region, folder) =>
      comm.reduce(strand, folder.free ? rooted : levels, region, folder, root as number),
    );
  }

  reduceScatter(from: unknown, into: unknown, op: unknown, options: Pick<PartOptions, 'counts'> = NO_OPTIONS): Task {
    const [whole, own, type] = this.#pair('reduceScatter', from, into, options, ['counts']);
    const division = new Division('reduceScatter', whole, this.size, lengthOf(own), options.counts, undefined, false);
    const bytes = checkRoom('reduceScatter', own, division.counts[this.rank]) * type.bytes;
    const folder = folderFor(
      'reduceScatter',
      op,
      type,
      division.counts.every((count) => count % 2 === 0),
    );
    const levels = this.#levelsFor(folder);
    return this.#between(
      signatureOf('reduceScatter', type.code, folder.code, undefined, division.counts),
      whole,
      own,
      (strand, source, target) =>
        comm.reduceScatter(
          strand,
          levels,
          sliceOf(source, 0, division.end * type.bytes),
          (region) => division.partsOf(region),
          sliceOf(target, 0, bytes),
          folder,
        ),
    );
  }

  broadcastValue(value: unknown, root: unknown): Task<unknown> {
    const levels = this.#levelsAt(root);
    const packed = root === this.rank ? packPlainData('The value of broadcastValue', value) : null;
    return this.group.collectives.run(
      signatureOf('broadcastValue', undefined, undefined, root as number),
      NO_USES,
      (strand) => comm.andThen(comm.handDown(strand, levels, packed), unpackValue),
    );
  }

  allGatherValues(value: unknown): Task<unknown[]> {
    this.admit();
    return this.gatherValues(signatureOf('allGatherValues'), packPlainData('The value of allGatherValues', value));
  }

  protected gatherValues(signature: Signature, packed: Region): Task<unknown[]> {
    const { collectives } = this.group;
    return collectives.run(signature, NO_USES, (strand) =>
      comm.andThen(comm.allGatherAny(strand, collectives.byProcess, packed), (all) => all.map(unpackValue)),
    );
  }

  protected meet(call: CollectiveName): Task {
    const { collectives } = this.group;
    return collectives.run(signatureOf(call), NO_USES, (strand) =>
      comm.allReduce(strand, collectives.byProcess, NO_BYTES, NO_FOLDER),
    );
  }

  #levelsAt(root: unknown): comm.Levels {
    this.admit();
    return this.group.collectives.byProcess.rootedAt(checkInteger('The root', root, 0, this.size - 1));
  }

  #levelsFor({ free }: Folder): comm.Levels {
    return free ? this.group.collectives.byProcess : this.group.collectives.inOrder;
  }

  #buffer(call: string, data: unknown, changes: boolean): Operand {
    const buffer = checkOperand(this.network, call, data, changes);
    if (buffer.subject.layout.dense) return buffer;
    throw new UsageError(
      `${call} takes vectors, matrices and tensors, but ${buffer.subject} is none. For plain data, use broadcastValue or allGatherValues.`,
    );
  }

  #pair(call: string, from: unknown, into: unknown, options: object, known: string[]): [Operand, Operand, ElementType] {
    this.admit();
    checkOptions(call, options, known);
    const [source, target] = [this.#buffer(call, from, false), this.#buffer(call, into, true)];
    return [source, target, sharedType(call, source, target)];
  }

  /** For a scatter or a gather. Only the root has the `whole`. */
  #rooted(
    call: 'scatter' | 'gather',
    all: unknown,
    part: unknown,
    root: unknown,
    options: PartOptions,
  ): {
    levels: comm.Levels;
    whole: Operand | null;
    own: Operand;
    division: Division | null;
    bytes: number;
    signature: Signature;
  } {
    const levels = this.#levelsAt(root);
    checkOptions(call, options, ['counts', 'offsets']);
    const { counts, offsets } = options;
    const own = this.#buffer(call, part, call === 'scatter');
    const whole = root === this.rank ? this.#buffer(call, all, call === 'gather') : null;
    const type = sharedType(call, own, whole ?? own);
    const division = whole && new Division(call, whole, this.size, lengthOf(own), counts, offsets, call === 'gather');
    const count =
      counts === undefined
        ? lengthOf(own)
        : checkRoom(call, own, checkCounts(call, 'counts', counts, this.size)[this.rank]);
    return {
      levels,
      whole,
      own,
      division,
      bytes: count * type.bytes,
      signature: signatureOf(call, type.code, undefined, root as number),
    };
  }

  #reduction(
    call: CollectiveName,
    data: unknown,
    op: unknown,
    root: number | undefined,
    steps: typeof comm.allReduce,
  ): Task<unknown> {
    const changes = root === undefined || root === this.rank;
    if (typeof data === 'number' || typeof data === 'bigint') return this.#reduceScalar(call, data, op, root, steps);
    const buffer = this.#buffer(call, data, changes);
    const folder = folderFor(call, op, typeOf(buffer), lengthOf(buffer) % 2 === 0);
    const levels = this.#levelsFor(folder);
    const signature = signatureOf(call, typeOf(buffer).code, folder.code, root, lengthOf(buffer));
    return this.#inPlace(signature, buffer, changes ? Access.ReadWrite : Access.Read, (strand, [region]) =>
      steps(strand, levels, region, folder),
    );
  }

  #reduceScalar(
    call: CollectiveName,
    value: number | bigint,
    op: unknown,
    root: number | undefined,
    steps: typeof comm.allReduce,
  ): Task<unknown> {
    const type = typeof value === 'number' ? FLOATS : BIG_INTEGERS;
    if (typeof value === 'bigint' && BigInt.asIntN(64, value) !== value)
      throw new UsageError(`${call} takes a bigint of 64 bits with its sign, not ${value}.`);
    const onArrays = (into: unknown[], from: unknown[]): void => {
      const result = (op as (a: unknown, b: unknown) => unknown)(into[0], from[0]);
      if (typeof result !== typeof value)
        throw new UsageError(`The operation of ${call} must return a ${typeof value}, not ${show(result)}.`);
      into[0] = result;
    };
    const folder = folderFor(call, typeof op === 'function' ? onArrays : op, type, false);
    const levels = this.#levelsFor(folder);
    const gets = root === undefined || root === this.rank;
    return this.group.collectives.run(signatureOf(call, type.code, folder.code, root, 1), NO_USES, (strand) => {
      const region = strand.allocate(type.bytes);
      const cell = new type.array(region.buffer, region.byteOffset, 1);
      cell[0] = value;
      return comm.andThen(steps(strand, levels, region, folder), () => (gets ? cell[0] : undefined));
    });
  }

  #inPlace(signature: Signature, buffer: Operand, access: Access, plan: Plan<void>): Task {
    return this.group.collectives.run(signature, [{ endpoint: endpointOf(buffer, access), access }], plan);
  }

  #between(
    signature: Signature,
    source: Operand | null,
    target: Operand | null,
    plan: (strand: comm.Strand, source: Region, target: Region) => comm.Steps,
  ): Task {
    const read = source && sourceBeside(source, target);
    const uses: Use[] = read ? [{ endpoint: read.endpoint, access: Access.Read }] : [];
    if (target) uses.push({ endpoint: endpointOf(target, Access.Write), access: Access.Write });
    const task = this.group.collectives.run(signature, uses, (strand, regions) =>
      plan(strand, regions[0], regions.at(-1)!),
    );
    read?.release?.();
    return task;
  }
}

function typeOf({ subject }: Operand): ElementType {
  return subject.layout.type;
}

export function sharedType(call: string, one: Operand, other: Operand): ElementType {
  if (typeOf(one) === typeOf(other)) return typeOf(one);
  throw new UsageError(
    `In ${call}, ${one.subject} is of ${typeOf(one).name}, but ${other.subject} is of ${typeOf(other).name}.`,
  );
}

export function folderFor(call: string, op: unknown, type: ElementType, inPairs: boolean): Folder {
  if (typeof op === 'function') return new Folder(op as UserOperation, type);
  const code = (OPERATIONS as readonly unknown[]).indexOf(op);
  if (code < 0)
    throw new UsageError(
      `The operation of ${call} must be a function or one of ${OPERATIONS.map(show).join(', ')}, not ${show(op)}.`,
    );
  if (code >= FIRST_BITWISE && code < FIRST_LOCATING && type.name.startsWith('Float'))
    throw new UsageError(`${show(op)} works on the bits of integers or bigints, not on ${type.name} or numbers.`);
  if (code >= FIRST_LOCATING && code < REPLACE && !inPairs)
    throw new UsageError(`${show(op)} works on pairs of a value and its location, so its counts must be even.`);
  return new Folder(code, type);
}
