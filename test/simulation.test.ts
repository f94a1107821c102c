import path from 'node:path';
import { ROOT, node } from './support/processes';

const FIRST_SEED = 1 + 10_000 * (Number(process.env.SEED ?? 1) - 1);
const script = (file, ...args) => node([path.join(ROOT, 'test', file), ...args.map(String)], { timeout: 600_000 });
jest.setTimeout(600_000);

test('2,000 simulated jobs equal sequential execution, or end in the right error', async () => {
  const { code, stdout, stderr } = await script('simulation/main.mjs', 2000, FIRST_SEED);
  expect([code, stderr]).toEqual([0, '']);
  expect(JSON.parse(stdout).seeds).toBe(2000);
  expect(JSON.parse(stdout).deaths).toBeGreaterThan(0);
});

test('a seed runs the same way by itself as after others', async () => {
  const digestOf = async (count, first) =>
    JSON.parse((await script('simulation/main.mjs', count, first)).stdout).digest;
  expect((await digestOf(20, 1)) ^ (await digestOf(20, 21))).toBe(await digestOf(40, 1));
});

(process.env.THOROUGH ? test : test.skip)('each planted bug is caught', async () => {
  const { code, stdout } = await script('simulation/plant-bugs.mjs');
  expect([code, stdout.match(/^caught /gm).length]).toEqual([0, 15]);
});

test('a job whose process is killed at a random moment says so, and leaves nothing behind', async () => {
  expect(await script('endurance/kills.mjs', 4)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('"runs":4'),
  });
});
