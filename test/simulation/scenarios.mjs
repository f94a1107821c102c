// What the simulation runs. Each draws a program, and gives its `main` and a `judge` of the job's outcome.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import * as starloom from 'starloom';
import { everyCollective } from '../programs/collectives.mjs';
import { checkForest, checkGridHalo, checkVectorHalo } from '../programs/forest-model.cjs';
import { HOLDERS } from '../programs/holders.cjs';
import { run as runFamilies } from '../programs/random-families.mjs';
import { run as runTasks } from '../programs/random.mjs';
import { cases, program, sequential } from './models.mjs';
import { WRONG_TAG, drawMessages, exchangeMessages } from './messages.mjs';

const sample = async (arbitrary, dice) =>
  (await fc.sample(fc.noBias(arbitrary), { seed: dice.below(2 ** 31), numRuns: 1 }))[0];
const text = JSON.stringify;

function succeeds(expected) {
  return ({ results, error }) => {
    if (error) throw error;
    results.forEach((result, rank) =>
      assert.ok(text(result) === text(expected), `Rank ${rank} has not got the sequential result.`),
    );
  };
}

function fails(name, pattern) {
  return ({ error }) => {
    assert.ok(error, `The job has ended well, and not in a ${name}.`);
    if (error.name !== name || !pattern.test(error.message)) throw error;
  };
}

/** Long bursts only now and then, since they take most of the time. */
async function drawTasks(dice, size) {
  const { handles, calls } = await sample(program, dice);
  const longest = dice.below(40) === 0 && size < 10 ? Infinity : 12;
  const spread = (rank) => (rank === null ? null : rank * (1 + (size >> 3)));
  return {
    handles: handles.map((handle) => ({ ...handle, owner: spread(handle.owner) })),
    calls: calls
      .slice(0, dice.pick([15, 40, 120]))
      .map((call) => ({ ...call, rank: spread(call.rank), times: Math.min(call.times, longest) })),
  };
}

export const SCENARIOS = {
  async tasks(dice, size) {
    const drawn = await drawTasks(dice, size);
    return { main: (rt) => runTasks(rt, drawn), judge: succeeds(sequential(drawn)) };
  },

  async partitions(dice) {
    const { program, expected } = await sample(cases, dice);
    return { main: (rt) => runFamilies(rt, program), judge: succeeds(expected) };
  },

  messages(dice, size) {
    const drawn = drawMessages(dice, size, false);
    return { main: (rt) => exchangeMessages(rt, drawn), judge: succeeds(0) };
  },

  collectives(dice, size) {
    const [root, hold] = [dice.below(size), dice.pick(HOLDERS)];
    const length = dice.pick(size > 9 ? [0, 6] : [0, 6, 6, 6, 6, 6, 2100, 2100, 8200]);
    return {
      main: (rt) => everyCollective(rt, rt.comm, root, length, hold).then(() => 'checked'),
      judge: succeeds('checked'),
    };
  },

  forests(dice, size) {
    const [seed, scale] = [dice.below(2 ** 31), size > 9 || dice.below(8) > 0 ? 5 : 1100];
    const check = dice.pick([
      (rt) => checkForest(starloom, rt, seed, scale),
      (rt) => checkVectorHalo(starloom, rt, seed, scale),
      (rt) => checkGridHalo(rt, seed, 5),
    ]);
    return { main: async (rt) => (await check(rt)) > 0, judge: succeeds(true) };
  },

  /** One rank leaves out a call, or makes it twice. After that, no read may end on a rank that differs from the owner. */
  async 'ranks that differ'(dice, size) {
    const { handles, calls } = await drawTasks(dice, size);
    const isRead = ({ call }) => call === 'read' || call === 'awaitRead';
    const place = dice.below(calls.length + 1);
    const odd =
      calls[place] && !isRead(calls[place]) ? calls[place] : { call: 'write', operands: [0], salt: 1, rank: null };
    const read = { call: 'read', operands: odd.operands.slice(-1), rank: null };
    // The first read fills the caches, so that the second may need no transfer.
    const withOdd = (times) => ({
      handles: handles.map((handle) => ({ ...handle, owner: handle.owner ?? 0, source: 'plain' })),
      calls: calls.toSpliced(place, 1, read, ...Array(times).fill(odd), read),
    });
    const [stray, common, own] = [dice.below(size), withOdd(1), withOdd(dice.pick([0, 2]))];
    const stale = [];
    const main = (rt) => {
      const readPlainly = rt.read.bind(rt);
      let soundReads = calls.slice(0, place).filter(isRead).length + 1;
      rt.read = (handle) => {
        const task = readPlainly(handle);
        const differs = rt.rank === stray || [stray, rt.rank].includes(handle.owner);
        if (soundReads-- <= 0 && differs)
          task.then(
            () => stale.push(rt.rank),
            () => {},
          );
        return task;
      };
      return runTasks(rt, rt.rank === stray ? own : common);
    };
    const judge = (outcome) => {
      assert.deepEqual(stale, [], 'A stale value has reached the user.');
      fails('UsageError', /^Ranks disagree: at call \d+/)(outcome);
    };
    return { main, judge };
  },

  'collectives that differ'(dice, size) {
    const calls = [
      (comm) => comm.broadcast(new Int32Array(4), 0),
      (comm) => comm.broadcast(new Int32Array(4), 1),
      (comm) => comm.broadcast(new Float32Array(4), 0),
      (comm) => comm.allReduce(new Int32Array(4), 'sum'),
      (comm) => comm.allReduce(new Int32Array(4), 'max'),
      (comm) => comm.allReduce(new Int32Array(9000), 'sum'),
      (comm) => comm.reduce(new Int32Array(4), 'sum', 1),
      (comm) => comm.scan(new Int32Array(4), 'sum'),
      (comm) => comm.barrier(),
    ];
    const [usual, odd, before] = dice.shuffled(calls);
    const stray = dice.below(size);
    const main = async ({ comm, rank }) => {
      before(comm);
      await (rank === stray ? odd : usual)(comm);
      await before(comm);
    };
    return { main, judge: fails('UsageError', /^Ranks disagree: at collective 2 /) };
  },

  'a wrong tag'(dice, size) {
    const drawn = drawMessages(dice, size, true);
    const { dest, source, tag } = dice.pick(drawn.sent);
    drawn.receives[dest].findLast((receive) => receive.source === source && receive.tag === tag).tag = WRONG_TAG;
    return {
      main: (rt) => exchangeMessages(rt, drawn),
      judge: fails(
        'DeadlockError',
        new RegExp(`rank ${dest} waits for a message with tag ${WRONG_TAG} from rank ${source}, which sent tag`),
      ),
    };
  },

  'a message never received'(dice, size) {
    const [drawn, source, dest] = [drawMessages(dice, size, true), dice.below(size), dice.below(size)];
    const length = dice.pick([1, 2000]);
    const main = async (rt) => {
      await exchangeMessages(rt, drawn);
      if (rt.rank === source) rt.comm.send(rt.vector(length), dest, { tag: WRONG_TAG });
    };
    return {
      main,
      judge: fails(
        'UsageError',
        new RegExp(`^Rank ${dest} ended without receiving .*tag ${WRONG_TAG} from rank ${source}`),
      ),
    };
  },
};
