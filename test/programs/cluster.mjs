// Programs for jobs of several processes. The first argument names one.
import { execFileSync } from 'node:child_process';
import { existsSync, openSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import k from './model-kernels.cjs';

const MIB = 2 ** 20;

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

const programs = {
  whoAmI: (rt) => console.log(`rank ${rt.rank} of ${rt.size} in process ${rt.comm.processOf(rt.rank)}`),

  /** Rank 0's data goes to every other rank, and the one given is late. */
  async spread(rt, how, late) {
    const x = rt.vector(MIB / 8, how === 'implicit' ? { owner: 0 } : {});
    if (how === 'implicit' || rt.rank === 0) rt.write(x, new Float64Array(MIB / 8).fill(7));
    if (how === 'implicit') rt.prefetch(x, 'all');
    else if (rt.rank === 0) for (let dest = 1; dest < rt.size; dest++) rt.comm.send(x, dest);
    else {
      // It asks only once the last rank, which is served through it, has its copy.
      if (rt.rank === Number(late)) await rt.comm.recv(new Uint8Array(0), rt.size - 1, { tag: 1 });
      await rt.comm.recv(x, 0);
      if (late && rt.rank === rt.size - 1) rt.comm.send(new Uint8Array(0), Number(late), { tag: 1 });
    }
    const last = (await rt.read(x)).at(-1);
    await rt.wait();
    return { last, copies: Math.floor(rt.stats().wireBytes / MIB) };
  },

  async flood(rt) {
    const box = new Int32Array(1);
    for (let index = 0; rt.rank === 0 && index < 200_000; index++) rt.comm.send(Int32Array.of(index), 1);
    if (rt.rank === 1) await rt.submit(k.work, rt.vector(1), 300);
    let inOrder = 0;
    for (let index = 0; rt.rank === 1 && index < 200_000; index++)
      inOrder += Number((await rt.comm.recv(box, 0)) && box[0] === index);
    return inOrder;
  },

  /** Each rank in turn waits eagerly, sleeps and is busy, so its sockets keep changing hands. Returns the wrong messages. */
  async fitful(rt, laps) {
    const sizes = [0, 1, 13, 8191, 12_301, 200_003, MIB + 5, 3 * MIB + 1];
    const others = [...Array(rt.size).keys()].filter((rank) => rank !== rt.rank);
    const messageOf = (source, lap, index) =>
      Buffer.alloc(sizes[(lap * lap + index * (source + 1)) % (lap % 5 ? 5 : 8)], `${source} ${lap} ${index};`);
    const wrong = [];
    for (let lap = 0; lap < Number(laps); lap++) {
      const burst = [...Array(1 + (lap % 7)).keys()];
      const sends = others.flatMap((dest) => burst.map((index) => rt.comm.send(messageOf(rt.rank, lap, index), dest)));
      if (lap % 37 === 3 * rt.rank) block(lap % 13);
      if (lap % 23 === rt.rank) await delay(1);
      for (const source of others) {
        for (const index of burst) {
          const expected = messageOf(source, lap, index);
          const box = Buffer.alloc(expected.length);
          await rt.comm.recv(box, source);
          if (!box.equals(expected)) wrong.push([source, lap, index]);
        }
      }
      await Promise.all(sends);
    }
    return wrong;
  },

  /** Rank 0 has been reading its socket itself, and then holds its thread until its large message has arrived. */
  async busySender(rt, file) {
    const x = rt.vector(MIB);
    for (let lap = 0; lap < 2000; lap++) await rt.comm.barrier();
    if (rt.rank === 1) return rt.comm.recv(x, 0).then(() => writeFileSync(file, ''));
    rt.comm.send(x, 1);
    for (let naps = 0; naps < 3000 && !existsSync(file); naps++) block(10);
    return existsSync(file);
  },

  async longKernel(rt, ms) {
    const x = rt.vector(1, { owner: 1 });
    await rt.read(x);
    rt.submit(k.work, x, Number(ms));
    return (await rt.read(x))[0];
  },

  /** Passes large messages round until something ends the job. */
  async endless(rt) {
    const [from, into] = [rt.vector(4 * MIB), rt.vector(4 * MIB)];
    try {
      for (let lap = 0; ; lap++) {
        await rt.comm.sendRecv(from, (rt.rank + 1) % rt.size, into, (rt.rank + rt.size - 1) % rt.size);
        if (lap === 1) console.log(`rank ${rt.rank} is process ${process.pid}`);
      }
    } catch (error) {
      console.log(`rank ${rt.rank} caught a ${error.name} for rank ${error.rank}`);
      throw error;
    }
  },

  input: (rt) => rt.rank === 0 && console.log(readFileSync(0, 'utf8')),

  async stuck(rt) {
    if (rt.rank === 0) execFileSync('sleep', ['15'], { stdio: 'ignore' });
    await delay(300);
    throw new Error('on purpose');
  },

  lines(rt) {
    for (let line = 0; line < 200; line++) console.log(String(rt.rank).repeat(20_000));
  },

  async sockets(rt, folder) {
    if (rt.rank < 2) await rt.comm.sendRecv(new Uint8Array(1), 1 - rt.rank, new Uint8Array(1), 1 - rt.rank);
    const meet = async (place) => {
      writeFileSync(`${folder}/${place}${rt.rank}`, '');
      while (readdirSync(folder).filter((name) => name.startsWith(place)).length < rt.size) await delay(10);
    };
    // By way of files, since a message would make a connection.
    await meet('before');
    // Into a file, since pipes to `ss` would be sockets of this process too, which close while it looks.
    const listing = `${folder}/listing${rt.rank}`;
    execFileSync('ss', ['-xtuanpH'], { stdio: ['ignore', openSync(listing, 'w'), 'ignore'] });
    const own = readFileSync(listing, 'utf8')
      .split('\n')
      // Not the standard streams: rank 0 alone inherits its input, which may be a socket.
      .filter((line) => Number(new RegExp(`pid=${process.pid},fd=(\\d+)`).exec(line)?.[1]) > 2);
    await meet('after');
    const listening = own.filter((line) => line.includes('LISTEN')).map((line) => line.split(/\s+/));
    const home = listening[0][4].replace(/\/[^/]*$/, '');
    return {
      listening: listening.map(([kind]) => kind),
      mode: execFileSync('stat', ['-c', '%a', home], { encoding: 'utf8' }),
      count: own.length,
    };
  },
};

export default (rt, [name, ...args]) => programs[name](rt, ...args);
