// One seed: a scenario, a layout, budgets, delays, and perhaps a death.
import './models.mjs';
import { World } from './world.mjs';
import assert from 'node:assert/strict';
import { Dice } from '../programs/dice.cjs';
import { runJob } from './job.mjs';
import { SCENARIOS } from './scenarios.mjs';

const SOUND = ['tasks', 'tasks', 'tasks', 'partitions', 'messages', 'messages', 'collectives', 'forests'];
const NAMES = [...SOUND, ...Object.keys(SCENARIOS)];

/** One seed in 100 has 10 to 40 ranks, and one in 2,500 has 256. */
function drawSetting(seed, dice) {
  const name = dice.pick(NAMES);
  const size = seed % 2500 === 0 ? 256 : seed % 100 === 0 ? 10 + dice.below(31) : dice.pick([2, 2, 2, 3, 3, 4, 5, 8]);
  const processes = dice.pick([1, size, 1 + dice.below(size)]);
  const placement = Array.from({ length: size }, (_, rank) => rank % processes);
  return {
    name,
    placement: dice.below(2) ? placement.sort((a, b) => a - b) : placement,
    cacheBytes: dice.pick([0, 1, 1500, 20_000, 2 ** 28, 2 ** 28]),
    creditBytes: dice.pick([0, 300, 2000, undefined, undefined]),
    hiccups: dice.below(20) === 0,
    death:
      SOUND.includes(name) && dice.below(10) === 0
        ? { rank: dice.below(size), events: 2 * size + dice.below(60 * size) }
        : undefined,
  };
}

/** Gives what was run, and the `error` if it went wrong. */
export async function simulate(seed) {
  const dice = new Dice(seed);
  const setting = drawSetting(seed, dice);
  const world = new World(dice);
  try {
    const { main, judge } = await SCENARIOS[setting.name](dice, setting.placement.length);
    const outcome = await runJob(world, setting, main);
    const died = setting.death !== undefined && outcome.error?.name === 'RankError';
    if (died) assert.equal(outcome.error.rank, setting.death.rank);
    else judge(outcome);
    for (const error of died ? outcome.thrown : []) if (error && error.name !== 'RankError') throw error;
    return { setting, died, digest: world.digest };
  } catch (error) {
    return { setting, error };
  } finally {
    world.end();
  }
}
