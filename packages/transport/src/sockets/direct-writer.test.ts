import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { canPoll, regionOfArray } from '@starloom/memory';
import { MAX_CHUNK_BYTES, chunkHeader } from './chunks';
import { DirectWriter } from './direct-writer';
import { descriptorOf } from './endpoints';
import { Gates } from './gates';

(canPoll() ? test : test.skip)('a chunk that the socket takes only in part is finished', async () => {
  // A child's input is a Unix socket, whose buffer is smaller than the chunk.
  const child = spawn('sh', ['-c', 'sleep 0.1; sha1sum']);
  const gates = Gates.create(1);
  gates.open(0, descriptorOf(child.stdin), MAX_CHUNK_BYTES);
  const data = randomBytes(MAX_CHUNK_BYTES);
  const transfer = { source: 1, dest: 0, ticket: 7 };
  const sent = new DirectWriter(gates).bulk(0, -1, transfer, regionOfArray(data));
  child.stdin.end();
  const hash = createHash('sha1').update(chunkHeader({ ...transfer, offset: 0 }, data.length));
  expect([sent, await text(child.stdout)]).toEqual([data.length, `${hash.update(data).digest('hex')}  -\n`]);
  expect(gates.tryBook(0)).toBe(true);
});
