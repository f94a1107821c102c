// Under mpirun: launches itself twice over MPI. In each job, bursts of messages reach ranks that are asleep.
import { setTimeout as delay } from 'node:timers/promises';
import { isMainThread } from 'node:worker_threads';
import { launch } from 'starloom';

/** Either side of the length from which Open MPI and MPICH wait for the receiver. */
const LENGTHS = [1, 1500, 3, 600, 1400, 2, 7];

export default async function main({ comm, rank, size }, [job]) {
  const others = Array.from({ length: size }, (_, other) => other).filter((other) => other !== rank);
  await delay(50 * rank);
  const sent = others.flatMap((other) =>
    LENGTHS.map((length, index) => comm.send(new Float64Array(length).fill(Number(job) + index), other)),
  );
  let total = 0;
  for (const other of others) {
    for (const [index, length] of LENGTHS.entries()) {
      const into = new Float64Array(length);
      await comm.recv(into, other);
      total += into.filter((value) => value === Number(job) + index).length;
    }
  }
  await Promise.all(sent);
  return total;
}

if (isMainThread) {
  for (const job of ['10', '20']) {
    const totals = await launch(import.meta.filename, { transport: 'mpi', placement: [0, 1, 0, 1], args: [job] });
    if (totals.length > 0) console.log(job, ...totals.map(String));
  }
}
