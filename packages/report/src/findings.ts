import { sumOf } from './collections';
import type { Finding, Summary } from './summary';
import type { Timeline } from './timeline';
import { bytes, counted, percent, time, whole } from './units';

type Figures = Omit<Summary, 'findings'>;
type Rule = (figures: Figures) => Omit<Finding, 'tone'> | false;

/** Workers that are busy for this share of the time leave little to gain. */
const WELL_USED = 0.8;
const SMALL_TASK_NS = 5000;
const MANY_TASKS = 1000;
/** The busiest rank's work over the mean. */
const OVERLOAD = 1.3;
const MANY_REPEATS = 10;
const LARGE_SHARE_OF_BYTES = 0.05;
const MUCH_WAITING = 0.25;

const smallTasks: Rule = ({ tasks, medianTask, shares }) =>
  tasks >= MANY_TASKS &&
  medianTask < SMALL_TASK_NS &&
  shares.busy < WELL_USED && {
    title: 'The tasks are too small',
    text: `Half of the ${whole(tasks)} tasks take ${time(medianTask)} or less, and workers spend ${percent(shares.busy)} of their time in kernels. Give each task more to do, such as a larger tile.`,
  };

const overloadedRank: Rule = ({ ranks, duration }) => {
  if (ranks.length < 2) return false;
  const busiest = ranks.reduce((top, rank) => (rank.work > top.work ? rank : top));
  const mean = sumOf(ranks, ({ work }) => work) / ranks.length;
  // Evening out work that fills little of the time would gain nothing.
  const matters = busiest.work - mean > 0.05 * duration * busiest.workers;
  return (
    matters &&
    busiest.work > OVERLOAD * mean && {
      title: `Rank ${busiest.rank} is overloaded`,
      text: `Its tasks take ${time(busiest.work)}, ${(busiest.work / mean).toFixed(1)} times the mean. A task runs on the owner of what it writes, so spread those handles, or call rt.rebalance.`,
    }
  );
};

const travellingHandle: Rule = ({ traffic }) => {
  const handle = traffic.handles.find(
    (each) => each.repeats >= MANY_REPEATS && each.bytes >= LARGE_SHARE_OF_BYTES * traffic.bytes,
  );
  return (
    handle !== undefined && {
      title: `“${handle.name}” travels again and again`,
      text: `It went from one rank to the same other ${whole(handle.repeats)} times, and makes ${bytes(handle.bytes)} of the ${bytes(traffic.bytes)} moved. Every write ends its cached copies. Run its tasks on one rank, migrate it there, or accumulate with mode 'reduce'.`,
    }
  );
};

const longChain: Rule = ({ critical, ranks, shares, duration }) => {
  const workers = sumOf(ranks, (rank) => rank.workers);
  return (
    critical.parallelism < WELL_USED * workers &&
    critical.total > duration / 2 &&
    shares.busy < WELL_USED && {
      title: 'The critical path sets the pace',
      text: `A chain of ${counted(critical.tasks, 'task')} takes ${percent(critical.total / duration)} of the time, so the graph has work for ${critical.parallelism.toFixed(1)} of the ${workers} workers. Split the tasks on it, or the handles that they share.`,
    }
  );
};

const muchWaiting: Rule = ({ shares, devices }) =>
  devices.length === 0 &&
  shares.waiting > MUCH_WAITING && {
    title: 'Workers wait for data',
    text: `For ${percent(shares.waiting)} of their time they are free while a transfer or a collective is under way. Submit further ahead before you await, or prefetch.`,
  };

/** What is wrong with the trace, and then what holds the job back. */
export function findingsOf(figures: Figures, { failure, droppedEvents, ranks }: Timeline): Finding[] {
  const lost = [...ranks.keys()].filter((rank) => !ranks[rank]);
  const notices = [
    failure !== null && { title: 'The job ended early', text: failure },
    lost.length > 0 && {
      title: `${counted(lost.length, 'rank')} left no events`,
      text: `The first is rank ${lost[0]}. Its process ended before it could hand them over.`,
    },
    droppedEvents > 0 && {
      title: 'This is only the start of the job',
      text: `The memory for the trace was full, and ${whole(droppedEvents)} later events were dropped. Raise --trace-bytes, or trace a shorter run.`,
    },
  ];
  const problems = [smallTasks, overloadedRank, travellingHandle, longChain, muchWaiting].map((rule) => rule(figures));
  const found = (tone: Finding['tone'], all: ReturnType<Rule>[]): Finding[] =>
    all.flatMap((each) => (each ? { tone, ...each } : []));
  return [...found('error', notices), ...(problems.some(Boolean) ? found('warning', problems) : [verdict(figures)])];
}

function verdict({ tasks, shares, codelets, devices }: Figures): Finding {
  if (devices.length > 0) {
    const mean = (key: 'busy' | 'copying'): number => sumOf(devices, (each) => each[key]) / devices.length;
    return {
      tone: Math.max(mean('busy'), shares.busy) < WELL_USED ? 'warning' : 'good',
      title: `The GPU is busy for ${percent(mean('busy'))} of the time, and the workers for ${percent(shares.busy)}`,
      text: `Copies to and from the GPU take ${percent(mean('copying'))}. Data stays there for as long as only its tasks use it.`,
    };
  }
  if (tasks === 0)
    return { tone: 'warning', title: 'No task ran', text: 'The timeline has only what the ranks waited for.' };
  if (shares.busy < WELL_USED) {
    return {
      tone: 'warning',
      title: `Workers are busy for ${percent(shares.busy)} of the time`,
      text: 'No one cause stands out. Gaps in the timeline are where workers start, or the program does work of its own or awaits one task before it submits the next.',
    };
  }
  const work = sumOf(codelets, (codelet) => codelet.total);
  return {
    tone: 'good',
    title: `Workers are busy for ${percent(shares.busy)} of the time`,
    text: `What is left to gain lies in the kernels, and “${codelets[0].name}” takes ${percent(codelets[0].total / work)} of their time.`,
  };
}
