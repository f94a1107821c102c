// The options of every command that runs a job.
import { InvalidArgumentError, type Command } from 'commander';
import type { LaunchOptions } from '@starloom/runtime';

function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

function milliseconds(text: string): number {
  if (Number(text) > 0) return Math.round(1000 * Number(text));
  throw new InvalidArgumentError('It must be a number of seconds.');
}

export type JobOptions = LaunchOptions & { timeout?: number; joinTimeout?: number };

export function launchOptions({ timeout, joinTimeout, ...options }: JobOptions, args: string[]): LaunchOptions {
  return { ...options, timeoutMs: timeout, joinTimeoutMs: joinTimeout, args };
}

export function withJobOptions(command: Command): Command {
  return command
    .option('-n, --ranks <RANKS>', 'the number of ranks (default: one for each process)', wholeNumber)
    .option('--workers <W>', 'kernels that run at once on each rank (default: the cores over the ranks)', wholeNumber)
    .option('--no-cache', 'send data anew for every task that needs it')
    .option('--cache-bytes <BYTES>', "how much a rank may cache of one other's data", wholeNumber)
    .option('--check', 'a slower mode that finds where ranks differ, and kernels that misuse their views')
    .option('--log-level <LEVEL>', 'the least severe entries of rt.log to show (default: info)')
    .option('--no-progress', 'draw no bar on a terminal')
    .option('--report <FILE.html>', 'write a page that shows where the time went')
    .option('--trace <FILE.json>', 'write a trace, for Perfetto or starloom report')
    .option('--graph <FILE.dot>', 'write the task graph, for Graphviz')
    .option(
      '--trace-bytes <BYTES>',
      'the memory for those three, past which events are dropped (default: 128 MiB)',
      wholeNumber,
    )
    .option('--dry-run', "predict each rank's tasks, memory and traffic, with no kernel, data or message")
    .option('--processes <P>', 'processes over which the ranks are dealt in blocks (default: 1)', wholeNumber)
    .option('--ranks-per-process <R>', 'how many ranks each process gets', wholeNumber)
    .option('--placement <LIST>', "each rank's process, such as 0,1,1,0", (text) =>
      text.split(',').map((each) => wholeNumber(each.trim())),
    )
    .option('--transport <NAME>', 'socket or mpi: what carries data between processes (default: socket)')
    .option('--coordinator <HOST:PORT>', 'join a job by hand: where process 0 listens')
    .option('--process-index <I>', 'join a job by hand: which process this is, from 0', wholeNumber)
    .option('--address <ADDRESS>', 'where other hosts reach this process')
    .option('--key-file <FILE>', 'the secret that a job over TCP needs (default: STARLOOM_KEY_FILE, or STARLOOM_KEY)')
    .option('--no-join', 'run a job of its own, even under mpirun, srun or Kubernetes')
    .option('--timeout <SECONDS>', 'how long another host may be silent (default: 20)', milliseconds)
    .option('--join-timeout <SECONDS>', 'how long to wait for every process (default: 120)', milliseconds);
}
